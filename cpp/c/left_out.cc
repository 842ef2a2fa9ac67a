// Code that serves a model names two things that the C library leaves out, on paths that it never
// takes. These definitions take their place, and any other use of them fails to link.
#include "failure.h"
#include "lsgdr/survival.h"
#include "runtime/context.h"

namespace lsgdr {
namespace {

[[noreturn]] void LeftOut() {
  throw c::Failure(LSGDR_INTERNAL_ERROR, "The C library reached code that it leaves out.");
}

}  // namespace

// Linear algebra uses a context's threads inside a fit, and only there.
void Context::Check() { LeftOut(); }
int Context::free_threads() const { LeftOut(); }
void Context::ParallelFor(Index /*count*/, const std::function<void(Index)>& /*task*/) {
  LeftOut();
}

// An Explainer also takes survival models, whose laws would bring their fitting with them.
SurvivalModel::SurvivalModel(const Model& model) : Projection(model) { LeftOut(); }
void SurvivalModel::Predict(const Table& /*x*/, MatrixView /*out*/) const { LeftOut(); }

}  // namespace lsgdr
