#include "lsgdr/adaptive.h"

#include "support.h"

namespace lsgdr::python {

void BindAdaptive(py::module_& module) {
  py::enum_<Loadings>(module, "Loadings")
      .value("auto", Loadings::kAuto)
      .value("sparse", Loadings::kSparse)
      .value("dense", Loadings::kDense);
  py::enum_<Directions>(module, "Directions")
      .value("linear", Directions::kLinear)
      .value("curved", Directions::kCurved);
  py::class_<AdaptiveOptions> options(module, "AdaptiveOptions");
  DefView(options, "inputs", &AdaptiveOptions::inputs);
  DefView(options, "adjust_for", &AdaptiveOptions::adjust_for);
  options.def(py::init<>())
      .def_readwrite("components", &AdaptiveOptions::components)
      .def_readwrite("centres", &AdaptiveOptions::centres)
      .def_readwrite("select_inputs", &AdaptiveOptions::select_inputs)
      .def_readwrite("tuning_rows", &AdaptiveOptions::tuning_rows)
      .def_readwrite("loadings", &AdaptiveOptions::loadings)
      .def_readwrite("warp_inputs", &AdaptiveOptions::warp_inputs)
      .def_readwrite("directions", &AdaptiveOptions::directions)
      .def_readwrite("seed", &AdaptiveOptions::seed);
  DefModel<AdaptiveModel, Projection>(module, "AdaptiveModel")
      .def_property_readonly("dense",
                             [](const AdaptiveModel& model) { return model.summary().dense; })
      .def_property_readonly(
          "effect", [](const AdaptiveModel& model) { return std::string(model.summary().effect); })
      .def_property_readonly(
          "trace", [](const AdaptiveModel& model) { return std::string(model.summary().trace); })
      .def_property_readonly("dimension_range", [](const AdaptiveModel& model) {
        return std::pair(model.summary().least_dimension, model.summary().most_dimension);
      });
  DefFit<AdaptiveOptions>(module);
}

}  // namespace lsgdr::python
