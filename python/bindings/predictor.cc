#include "lsgdr/predictor.h"

#include "lsgdr/active_subspace.h"
#include "support.h"

namespace lsgdr::python {

void BindPredictor(py::module_& module) {
  py::enum_<Metric>(module, "Metric")
      .value("auto", Metric::kAuto)
      .value("reduced", Metric::kReduced)
      .value("inputs", Metric::kInputs);
  py::class_<SdrPredictorOptions> sdr(module, "SdrPredictorOptions");
  DefView(sdr, "inputs", &SdrPredictorOptions::inputs);
  sdr.def(py::init<>())
      .def_readwrite("components", &SdrPredictorOptions::components)
      .def_readwrite("loadings", &SdrPredictorOptions::loadings)
      .def_readwrite("warp_inputs", &SdrPredictorOptions::warp_inputs)
      .def_readwrite("metric", &SdrPredictorOptions::metric)
      .def_readwrite("centres", &SdrPredictorOptions::centres)
      .def_readwrite("seed", &SdrPredictorOptions::seed);
  py::class_<KernelPredictorOptions>(module, "KernelPredictorOptions")
      .def(py::init<>())
      .def_readwrite("learn_scales", &KernelPredictorOptions::learn_scales)
      .def_readwrite("centres", &KernelPredictorOptions::centres)
      .def_readwrite("seed", &KernelPredictorOptions::seed);
  DefModel<Predictor, Model>(module, "Predictor")
      .def_property_readonly("classes", &Predictor::classes)
      .def_property_readonly("outputs", &Predictor::outputs)
      .def("predict", RowMethod<Predictor>(&Predictor::Predict, &Predictor::outputs), py::arg("x"))
      .def("predict_deviation",
           RowMethod<Predictor>(&Predictor::PredictDeviation, &Predictor::outputs), py::arg("x"))
      .def("gradient",
           RowMethod<Predictor>(
               &Predictor::Gradient,
               [](const Predictor& model) { return model.outputs() * model.features(); }),
           py::arg("x"))
      .def(
          "predict_quantiles",
          [](const Predictor& model, const Table& x, const Doubles& levels) {
            const ConstMatrixView view = ViewOfArray(levels);
            return FillArray(x.rows(), model.outputs() * view.rows,
                             [&](MatrixView out) { model.PredictQuantiles(x, view, out); });
          },
          py::arg("x"), py::arg("levels"))
      .def(
          "predict_interval",
          [](const Predictor& model, const Table& x, double coverage) {
            return FillArray(x.rows(), 2 * model.outputs(),
                             [&](MatrixView out) { model.PredictInterval(x, coverage, out); });
          },
          py::arg("x"), py::arg("coverage"))
      .def(
          "log_density",
          [](const Predictor& model, const Table& x, const Doubles& y) {
            const ConstMatrixView view = ViewOfArray(y);
            return FillArray(x.rows(), model.outputs(),
                             [&](MatrixView out) { model.LogDensity(x, view, out); });
          },
          py::arg("x"), py::arg("y"));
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
