#include "linalg/interrupt.h"

#include <utility>

#include "runtime/watched.h"

namespace lsgdr {

Interruptible::Interruptible(Context& context) : outer_(std::exchange(watched_context, &context)) {}

Interruptible::~Interruptible() { watched_context = outer_; }

void Interruptible::Check() {
  if (watched_context) watched_context->Check();
}

}  // namespace lsgdr
