#include "support.h"

PYBIND11_MODULE(_core, module) {
  using namespace lsgdr::python;
  module.doc() = "The C++ core. Private: use the estimators.";
  BindRuntime(module);
  BindData(module);
  BindModel(module);
  BindSchema(module);
  BindLogGradients(module);
  BindAdaptive(module);
  BindPredictor(module);
  BindSurvival(module);
  BindExplain(module);
  BindEffect(module);
  BindGradientLearning(module);
  BindClassic(module);
}
