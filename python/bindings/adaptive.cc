#include "lsgdr/adaptive.h"

#include "support.h"

namespace lsgdr::python {

void BindAdaptive(py::module_& module) {
  py::class_<AdaptiveOptions> options(module, "AdaptiveOptions");
  DefView(options, "inputs", &AdaptiveOptions::inputs);
  options.def(py::init<>())
      .def_readwrite("components", &AdaptiveOptions::components)
      .def_readwrite("centres", &AdaptiveOptions::centres)
      .def_readwrite("select_inputs", &AdaptiveOptions::select_inputs)
      .def_readwrite("tuning_rows", &AdaptiveOptions::tuning_rows)
      .def_readwrite("seed", &AdaptiveOptions::seed);
  DefModel<AdaptiveModel, Projection>(module, "AdaptiveModel");
  DefFit<AdaptiveOptions>(module);
}

}  // namespace lsgdr::python
