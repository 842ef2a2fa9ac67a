// Runs every test, or those whose names contain the argument.
#include <iostream>
#include <map>

#include "check.h"

namespace {

std::map<std::string, void (*)()>& Tests() {
  static std::map<std::string, void (*)()> tests;
  return tests;
}

}  // namespace

bool lsgdr::test::Register(const char* name, void (*body)()) noexcept {
  if (!Tests().emplace(name, body).second) std::abort();  // Two tests share a name.
  return true;
}

int main(int argc, char** argv) {
  int passed = 0;
  int failed = 0;
  for (const auto& [name, body] : Tests()) {
    if (argc > 1 && name.find(argv[1]) == std::string::npos) continue;
    try {
      body();
      ++passed;
    } catch (const std::exception& error) {
      std::cout << "FAILED " << name << ": " << error.what() << "\n";
      ++failed;
    }
  }
  std::cout << passed << " passed, " << failed << " failed\n";
  return failed == 0 && passed > 0 ? 0 : 1;
}
