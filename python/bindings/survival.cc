#include "lsgdr/survival.h"

#include "support.h"

namespace lsgdr::python {

void BindSurvival(py::module_& module) {
  using py::arg;
  py::class_<SurvivalOptions> options(module, "SurvivalOptions");
  DefView(options, "inputs", &SurvivalOptions::inputs);
  DefView(options, "adjust_for", &SurvivalOptions::adjust_for);
  options.def(py::init<>())
      .def_readwrite("components", &SurvivalOptions::components)
      .def_readwrite("metric", &SurvivalOptions::metric)
      .def_readwrite("directions", &SurvivalOptions::directions)
      .def_readwrite("seed", &SurvivalOptions::seed);
  DefModel<SurvivalModel, Projection>(module, "SurvivalModel")
      .def_property_readonly("reduced_share", &SurvivalModel::reduced_share)
      .def("event_times", [](const SurvivalModel& model) { return ToArray(model.event_times()); })
      .def("predict",
           RowMethod<SurvivalModel>(&SurvivalModel::Predict, [](const Model&) { return 1; }),
           arg("x"))
      .def(
          "predict_survival",
          [](const SurvivalModel& model, const Table& x, const Doubles& times) {
            const ConstMatrixView view = ViewOfArray(times);
            return FillArray(x.rows(), view.rows,
                             [&](MatrixView out) { model.PredictSurvival(x, view, out); });
          },
          arg("x"), arg("times"));
  DefFit<SurvivalOptions>(module);
  module.def(
      "concordance",
      [](const Doubles& times, const Doubles& events, const Doubles& weights,
         const Doubles& risks) {
        return Concordance({ViewOfArray(times), ViewOfArray(events), ViewOfArray(weights)},
                           ViewOfArray(risks));
      },
      arg("times"), arg("events"), arg("weights"), arg("risks"));
  module.def(
      "kaplan_meier",
      [](const Doubles& times, const Doubles& events, const Doubles& weights, const Doubles& at) {
        const FollowUp rows{ViewOfArray(times), ViewOfArray(events), ViewOfArray(weights)};
        const ConstMatrixView view = ViewOfArray(at);
        return FillArray(view.rows, 1, [&](MatrixView out) { KaplanMeier(rows, view, out); });
      },
      arg("times"), arg("events"), arg("weights"), arg("at"));
}

}  // namespace lsgdr::python
