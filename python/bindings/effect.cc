#include "lsgdr/effect.h"

#include "support.h"

namespace lsgdr::python {

void BindEffect(py::module_& module) {
  using py::arg;
  py::class_<EffectOptions> options(module, "EffectOptions");
  DefView(options, "inputs", &EffectOptions::inputs);
  options.def(py::init<>())
      .def_readwrite("components", &EffectOptions::components)
      .def_readwrite("metric", &EffectOptions::metric)
      .def_readwrite("sample_rows", &EffectOptions::sample_rows)
      .def_readwrite("seed", &EffectOptions::seed);
  py::class_<EffectSummary>(module, "EffectSummary")
      .def_readonly("average", &EffectSummary::average)
      .def_readonly("standard_error", &EffectSummary::standard_error)
      .def_readonly("p_value", &EffectSummary::p_value)
      .def_readonly("heterogeneity_p_value", &EffectSummary::heterogeneity_p_value)
      .def_readonly("overlap", &EffectSummary::overlap)
      .def_readonly("reduced_share", &EffectSummary::reduced_share)
      .def("arms", [](const EffectSummary& summary) { return ToArray(summary.arms); });
  const auto one_column = [](const Model&) { return 1; };
  DefModel<EffectModel, Projection>(module, "EffectModel")
      .def_property_readonly("summary", &EffectModel::summary)
      .def(
          "average_interval",
          [](const EffectModel& model, double coverage) {
            return FillArray(1, 2, [&](MatrixView out) { model.AverageInterval(coverage, out); });
          },
          arg("coverage"))
      .def("effect", RowMethod<EffectModel>(&EffectModel::Effect, one_column), arg("x"))
      .def(
          "effect_interval",
          [](const EffectModel& model, const Table& x, double coverage) {
            return FillArray(x.rows(), 2,
                             [&](MatrixView out) { model.EffectInterval(x, coverage, out); });
          },
          arg("x"), arg("coverage"))
      .def("has_overlap", RowMethod<EffectModel>(&EffectModel::HasOverlap, one_column), arg("x"));
  DefFit<EffectOptions>(module);
}

}  // namespace lsgdr::python
