#include <cstdlib>
#include <string_view>

#include "kernels/kernels.h"
#include "lsgdr/execution.h"
#include "runtime/require.h"

namespace lsgdr {
namespace kernels {
namespace {

const Table& Choose() {
  const char* setting = std::getenv("LSGDR_ISA");
  const std::string_view ceiling = setting && *setting ? setting : "avx512";
  Require(ceiling == "avx512" || ceiling == "avx2" || ceiling == "baseline", "LSGDR_ISA is '",
          ceiling, "', but must be baseline, avx2 or avx512.");
#ifdef LSGDR_X86_KERNELS
  __builtin_cpu_init();
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (ceiling == "avx512" && has_avx2 && __builtin_cpu_supports("avx512f")) return kAvx512;
  if (ceiling != "baseline" && has_avx2) return kAvx2;
#endif
  return kBaseline;
}

}  // namespace

const Table& Active() {
  static const Table& table = Choose();
  return table;
}

}  // namespace kernels

const char* InstructionSet() { return kernels::Active().name; }

}  // namespace lsgdr
