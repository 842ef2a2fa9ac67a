#include "lsgdr/log_gradients.h"

#include <pybind11/stl.h>

#include "support.h"

namespace lsgdr::python {

void BindLogGradients(py::module_& module) {
  using py::arg;
  py::class_<LsldgOptions>(module, "LsldgOptions")
      .def(py::init<>())
      .def_readwrite("centres", &LsldgOptions::centres)
      .def_readwrite("folds", &LsldgOptions::folds)
      .def_readwrite("sigmas", &LsldgOptions::sigmas)
      .def_readwrite("lambdas", &LsldgOptions::lambdas)
      .def_readwrite("tuning_rows", &LsldgOptions::tuning_rows)
      .def_readwrite("seed", &LsldgOptions::seed);
  py::class_<LslcgOptions, LsldgOptions>(module, "LslcgOptions")
      .def(py::init<>())
      .def_readwrite("sigma_y", &LslcgOptions::sigma_y);
  py::class_<LsgdrOptions, LslcgOptions>(module, "LsgdrOptions")
      .def(py::init<>())
      .def_readwrite("components", &LsgdrOptions::components);

  DefModel<LsldgModel, Model>(module, "LsldgModel")
      .def("gradient", RowMethod<LsldgModel>(&LsldgModel::Gradient, &Model::features), arg("x"))
      .def(
          "score",
          [](const LsldgModel& model, const Chunk& rows) {
            return model.Score(rows.x, rows.weights);
          },
          arg("rows"));
  DefModel<LslcgModel, Model>(module, "LslcgModel")
      .def(
          "gradient",
          [](const LslcgModel& model, const Chunk& rows) {
            return FillArray(rows.x.rows(), model.features(),
                             [&](MatrixView out) { model.Gradient(rows.x, rows.y, out); });
          },
          arg("rows"))
      .def(
          "score",
          [](const LslcgModel& model, const Chunk& rows) {
            return model.Score(rows.x, rows.y, rows.weights);
          },
          arg("rows"));
  DefModel<LsgdrModel, Projection>(module, "LsgdrModel");

  // Overloads are tried in order, so derived options come first.
  DefFit<LsgdrOptions>(module);
  DefFit<LslcgOptions>(module);
  DefFit<LsldgOptions>(module);
}

}  // namespace lsgdr::python
