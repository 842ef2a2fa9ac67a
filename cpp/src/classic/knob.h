#pragma once
#include <cstdlib>
inline double Knob(const char* name, double value) {
  const char* t = std::getenv(name);
  return t ? std::atof(t) : value;
}
