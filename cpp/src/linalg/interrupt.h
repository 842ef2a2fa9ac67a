// Lets a fit be cancelled in the middle of one large product or factorisation.
#pragma once

#include "runtime/context.h"

namespace lsgdr {

// While one lives, the large operations of linalg on its thread call context.Check() as they go,
// and use the context's threads.
class Interruptible {
 public:
  explicit Interruptible(Context& context);
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  ~Interruptible();

  // Does nothing on a thread that has none.
  static void Check();

 private:
  Context* outer_;
};

}  // namespace lsgdr
