#include "lsgdr/explain.h"

#include <pybind11/stl.h>

#include "lsgdr/familiarity.h"
#include "support.h"

namespace lsgdr::python {
namespace {

template <typename Class>
py::class_<Class> DefWithInputs(py::module_& module, const char* name) {
  return py::class_<Class>(module, name)
      .def(py::init([](const Model& model, const Doubles& inputs) {
             return Class(model, ViewOfArray(inputs));
           }),
           py::arg("model"), py::arg("inputs"))
      .def_static("suits", &Class::Suits, py::arg("model"))
      .def_property_readonly("inputs", &Class::inputs);
}

// Row by row, so that Ctrl-C is heard.
Doubles ExplainRows(const Explainer& explainer, const Table& x) {
  const Index width = explainer.outputs() * explainer.inputs();
  Doubles values({x.rows(), width});
  const MatrixView out = RowMajor(values.mutable_data(), x.rows(), width);
  for (Index row = 0; row < x.rows(); ++row) {
    WithoutGil([&] { explainer.ExplainRow(x, row, out.Rows(row, 1)); });
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  }
  return values;
}

}  // namespace

void BindExplain(py::module_& module) {
  DefWithInputs<Explainer>(module, "Explainer")
      .def_property_readonly("outputs", &Explainer::outputs)
      .def("expected_values", [](const Explainer& self) { return ToArray(self.expected_values()); })
      .def("explain", &ExplainRows, py::arg("x"));
  DefWithInputs<Familiarity>(module, "Familiarity")
      .def("p_values",
           RowMethod<Familiarity>(&Familiarity::PValues,
                                  [](const Familiarity& /*self*/) { return 1; }),
           py::arg("x"))
      .def("blame", RowMethod<Familiarity>(&Familiarity::Blame, &Familiarity::inputs),
           py::arg("x"));
  module.def("find_far_cell", &FindFarCell, py::arg("model"), py::arg("x"));
}

}  // namespace lsgdr::python
