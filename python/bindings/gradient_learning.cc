#include "lsgdr/gradient_learning.h"

#include <pybind11/stl.h>

#include "lsgdr/diffusion.h"
#include "support.h"

namespace lsgdr::python {
namespace {

using py::arg;
using Learner = GradientLearningModel;

template <auto Method, typename... Extra>
Doubles Block(const Learner& model, const FeatureList& features, Extra... extra) {
  const Index size = features.empty() ? model.features() : static_cast<Index>(features.size());
  return FillArray(size, size, [&](MatrixView out) { (model.*Method)(features, extra..., out); });
}

void BindLearner(py::module_& module) {
  using Options = GradientLearningOptions;
  py::enum_<Importance>(module, "Importance")
      .value("auto", Importance::kAuto)
      .value("rkhs", Importance::kRkhsNorm)
      .value("gop", Importance::kOuterProduct);
  py::class_<Options>(module, "GradientLearningOptions")
      .def(py::init<>())
      .def_readwrite("components", &Options::components)
      .def_readwrite("lambda_f", &Options::lambda_f)
      .def_readwrite("lambda_gradient", &Options::lambda_gradient)
      .def_readwrite("kernel_width", &Options::kernel_width)
      .def_readwrite("bandwidth", &Options::bandwidth)
      .def_readwrite("refits", &Options::refits)
      .def_readwrite("debias", &Options::debias)
      .def_readwrite("standardise", &Options::standardise)
      .def_readwrite("importance", &Options::importance)
      .def_readwrite("centres", &Options::centres)
      .def_readwrite("neighbours", &Options::neighbours)
      .def_readwrite("folds", &Options::folds)
      .def_readwrite("tolerance", &Options::tolerance)
      .def_readwrite("seed", &Options::seed);
  const auto predictions = [](const Learner& model) {
    return model.classes() > 0 ? 1 : model.outputs();
  };
  const auto slopes = [](const Learner& model) { return model.outputs() * model.features(); };
  DefModel<Learner, Projection>(module, "GradientLearningModel")
      .def("predict", RowMethod<Learner>(&Learner::Predict, predictions), arg("x"))
      .def("predict_probabilities",
           RowMethod<Learner>(&Learner::PredictProbabilities, &Learner::classes), arg("x"))
      .def("gradient", RowMethod<Learner>(&Learner::Gradient, slopes), arg("x"))
      .def("outer_product_factor",
           [](const Learner& model) {
             return FillArray(model.rank(), model.features(),
                              [&](MatrixView out) { model.OuterProductFactor(out); });
           })
      .def("outer_product", &Block<&Learner::OuterProduct>, arg("features"))
      .def("dependence_graph", &Block<&Learner::DependenceGraph, double>, arg("features"),
           arg("ridge"))
      .def("inverse_regression_covariance", &Block<&Learner::InverseRegressionCovariance>,
           arg("features"));
  DefFit<Options>(module);
}

void BindDiffusion(py::module_& module) {
  py::enum_<Difference>(module, "Difference")
      .value("symmetric", Difference::kSymmetric)
      .value("one_sided", Difference::kOneSided)
      .value("none", Difference::kNone);
  py::class_<DiffusionOptions>(module, "DiffusionOptions")
      .def(py::init<>())
      .def_readwrite("components", &DiffusionOptions::components)
      .def_readwrite("difference", &DiffusionOptions::difference)
      .def_readwrite("neighbours", &DiffusionOptions::neighbours)
      .def_readwrite("adaptive", &DiffusionOptions::adaptive)
      .def_readwrite("gradient", &DiffusionOptions::gradient);
  DefModel<DiffusionModel, Model>(module, "DiffusionModel")
      .def("transform",
           RowMethod<DiffusionModel>(&DiffusionModel::Transform, &DiffusionModel::dimension),
           arg("x"));
  DefFit<DiffusionOptions>(module);
}

}  // namespace

void BindGradientLearning(py::module_& module) {
  BindLearner(module);
  BindDiffusion(module);
}

}  // namespace lsgdr::python
