#include "linalg/interrupt.h"

#include <utility>

namespace lsgdr {
namespace {

thread_local Context* watched = nullptr;

}  // namespace

Interruptible::Interruptible(Context& context) : outer_(std::exchange(watched, &context)) {}

Interruptible::~Interruptible() { watched = outer_; }

void Interruptible::Check() {
  if (watched) watched->Check();
}

}  // namespace lsgdr
