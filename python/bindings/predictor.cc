#include "lsgdr/predictor.h"

#include "support.h"

namespace lsgdr::python {

void BindPredictor(py::module_& module) {
  py::enum_<Metric>(module, "Metric")
      .value("auto", Metric::kAuto)
      .value("reduced", Metric::kReduced)
      .value("inputs", Metric::kInputs);
  py::class_<SdrPredictorOptions>(module, "SdrPredictorOptions")
      .def(py::init<>())
      .def_readwrite("components", &SdrPredictorOptions::components)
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
      .def("predict", RowMethod<Predictor>(&Predictor::Predict, &Predictor::outputs), py::arg("x"));
  DefFit<SdrPredictorOptions>(module);
  DefFit<KernelPredictorOptions>(module);
}

}  // namespace lsgdr::python
