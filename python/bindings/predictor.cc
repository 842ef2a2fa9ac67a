#include "lsgdr/predictor.h"

#include <pybind11/stl.h>

#include "lsgdr/active_subspace.h"
#include "support.h"

namespace lsgdr::python {
namespace {

using OptionalArray = std::optional<Doubles>;

RowDetails DetailsOf(const OptionalArray& exposure, const OptionalArray& unknown) {
  return {exposure ? ViewOfArray(*exposure) : ConstMatrixView(),
          unknown ? ViewOfArray(*unknown) : ConstMatrixView()};
}

}  // namespace

void BindPredictor(py::module_& module) {
  py::enum_<Metric>(module, "Metric")
      .value("auto", Metric::kAuto)
      .value("reduced", Metric::kReduced)
      .value("inputs", Metric::kInputs);
  py::enum_<TargetFamily>(module, "TargetFamily")
      .value("auto", TargetFamily::kAuto)
      .value("gaussian", TargetFamily::kGaussian)
      .value("poisson", TargetFamily::kPoisson)
      .value("negative_binomial", TargetFamily::kNegativeBinomial)
      .value("tweedie", TargetFamily::kTweedie);
  py::class_<SdrPredictorOptions> sdr(module, "SdrPredictorOptions");
  DefView(sdr, "inputs", &SdrPredictorOptions::inputs);
  DefView(sdr, "adjust_for", &SdrPredictorOptions::adjust_for);
  sdr.def(py::init<>())
      .def_readwrite("directions", &SdrPredictorOptions::directions)
      .def_readwrite("family", &SdrPredictorOptions::family)
      .def_readwrite("components", &SdrPredictorOptions::components)
      .def_readwrite("loadings", &SdrPredictorOptions::loadings)
      .def_readwrite("warp_inputs", &SdrPredictorOptions::warp_inputs)
      .def_readwrite("metric", &SdrPredictorOptions::metric)
      .def_readwrite("centres", &SdrPredictorOptions::centres)
      .def_readwrite("seed", &SdrPredictorOptions::seed);
  py::class_<KernelPredictorOptions> kernel(module, "KernelPredictorOptions");
  DefView(kernel, "inputs", &KernelPredictorOptions::inputs);
  kernel.def(py::init<>())
      .def_readwrite("family", &KernelPredictorOptions::family)
      .def_readwrite("learn_scales", &KernelPredictorOptions::learn_scales)
      .def_readwrite("centres", &KernelPredictorOptions::centres)
      .def_readwrite("seed", &KernelPredictorOptions::seed);
  DefModel<Predictor, Model>(module, "Predictor")
      .def_property_readonly("classes", &Predictor::classes)
      .def_property_readonly("outputs", &Predictor::outputs)
      .def_property_readonly("family", &Predictor::family)
      .def(
          "predict",
          [](const Predictor& model, const Table& x, const OptionalArray& exposure) {
            const RowDetails details = DetailsOf(exposure, {});
            return FillArray(x.rows(), model.outputs(),
                             [&](MatrixView out) { model.Predict(x, out, details); });
          },
          py::arg("x"), py::arg("exposure") = py::none())
      .def(
          "predict_deviation",
          [](const Predictor& model, const Table& x, const OptionalArray& exposure,
             const OptionalArray& unknown) {
            const RowDetails details = DetailsOf(exposure, unknown);
            return FillArray(x.rows(), model.outputs(),
                             [&](MatrixView out) { model.PredictDeviation(x, out, details); });
          },
          py::arg("x"), py::arg("exposure") = py::none(), py::arg("unknown") = py::none())
      .def("gradient",
           RowMethod<Predictor>(
               &Predictor::Gradient,
               [](const Predictor& model) { return model.outputs() * model.features(); }),
           py::arg("x"))
      .def(
          "predict_quantiles",
          [](const Predictor& model, const Table& x, const Doubles& levels,
             const OptionalArray& exposure, const OptionalArray& unknown) {
            const ConstMatrixView view = ViewOfArray(levels);
            const RowDetails details = DetailsOf(exposure, unknown);
            return FillArray(x.rows(), model.outputs() * view.rows, [&](MatrixView out) {
              model.PredictQuantiles(x, view, out, details);
            });
          },
          py::arg("x"), py::arg("levels"), py::arg("exposure") = py::none(),
          py::arg("unknown") = py::none())
      .def(
          "predict_interval",
          [](const Predictor& model, const Table& x, double coverage, const OptionalArray& exposure,
             const OptionalArray& unknown) {
            const RowDetails details = DetailsOf(exposure, unknown);
            return FillArray(x.rows(), 2 * model.outputs(), [&](MatrixView out) {
              model.PredictInterval(x, coverage, out, details);
            });
          },
          py::arg("x"), py::arg("coverage"), py::arg("exposure") = py::none(),
          py::arg("unknown") = py::none())
      .def(
          "log_density",
          [](const Predictor& model, const Table& x, const Doubles& y,
             const OptionalArray& exposure, const OptionalArray& unknown) {
            const ConstMatrixView view = ViewOfArray(y);
            const RowDetails details = DetailsOf(exposure, unknown);
            return FillArray(x.rows(), model.outputs(),
                             [&](MatrixView out) { model.LogDensity(x, view, out, details); });
          },
          py::arg("x"), py::arg("y"), py::arg("exposure") = py::none(),
          py::arg("unknown") = py::none());
  py::class_<ActiveSubspaceOptions> subspace(module, "ActiveSubspaceOptions");
  DefView(subspace, "bounds", &ActiveSubspaceOptions::bounds);
  subspace.def(py::init<>())
      .def_readwrite("components", &ActiveSubspaceOptions::components)
      .def_readwrite("seed", &ActiveSubspaceOptions::seed);
  DefModel<ActiveSubspaceModel, Projection>(module, "ActiveSubspaceModel");
  DefFit<ActiveSubspaceOptions>(module);
  DefFit<SdrPredictorOptions>(module);
  DefFit<KernelPredictorOptions>(module);
}

}  // namespace lsgdr::python
