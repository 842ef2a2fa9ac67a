// What the binding files share.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <functional>
#include <optional>
#include <string>

#include "lsgdr/data.h"
#include "lsgdr/model.h"

namespace lsgdr::python {

namespace py = pybind11;

// Converts only if the dtype differs. Any strides will do.
using Doubles = py::array_t<double>;

// One or two dimensions: a vector is one column. The array must outlive the view.
ConstMatrixView ViewOfArray(const Doubles& array);
// A copy.
Doubles ToArray(ConstMatrixView view);

// Runs `work`, which must not touch Python objects, while other Python threads go on.
void WithoutGil(const std::function<void()>& work);

// A new rows x cols array, which `fill` writes without the GIL unless it has very few rows.
Doubles FillArray(Index rows, Index cols, const std::function<void(MatrixView)>& fill);

// Binds a model's `void Method(const Table& x, MatrixView out) const` as method(x) -> array.
template <typename ModelType, typename Owner, typename Width>
auto RowMethod(void (Owner::*method)(const Table&, MatrixView) const, Width width) {
  return [method, width](const ModelType& model, const Table& x) {
    return FillArray(x.rows(), std::invoke(width, model),
                     [&](MatrixView out) { (model.*method)(x, out); });
  };
}

// Binds a model class, with its conversion from a model of any kind.
template <typename ModelType, typename Base>
py::class_<ModelType, Base> DefModel(py::module_& module, const char* name) {
  return py::class_<ModelType, Base>(module, name).def(py::init<const Model&>(), py::arg("model"));
}

// Binds a view among some options as set_NAME(array). The options keep the array alive.
template <typename Options>
void DefView(py::class_<Options>& options, const std::string& name,
             ConstMatrixView Options::* view) {
  options.def(("set_" + name).c_str(),
              [view](Options& self, const Doubles& array) { self.*view = ViewOfArray(array); },
              py::arg("array").noconvert(), py::keep_alive<1, 2>());
}

// Adds the overload of fit(data, options, execution) for these options.
template <typename Options>
void DefFit(py::module_& module) {
  module.def(
      "fit",
      [](const Data& data, const Options& options, const Execution& execution) {
        std::optional<decltype(Fit(data, options, execution))> model;
        WithoutGil([&] { model.emplace(Fit(data, options, execution)); });
        return std::move(model).value();
      },
      py::arg("data"), py::arg("options"), py::arg("execution"));
}

void BindRuntime(py::module_& module);
void BindData(py::module_& module);
void BindModel(py::module_& module);
void BindSchema(py::module_& module);
void BindLogGradients(py::module_& module);
void BindAdaptive(py::module_& module);
void BindPredictor(py::module_& module);
void BindSurvival(py::module_& module);
void BindExplain(py::module_& module);
void BindEffect(py::module_& module);
void BindGradientLearning(py::module_& module);
void BindClassic(py::module_& module);

}  // namespace lsgdr::python
