#pragma once
#include <cstdio>
#include <cstdlib>
inline double Knob(const char* n, double v) {
  const char* s = std::getenv(n);
  return s ? std::atof(s) : v;
}
