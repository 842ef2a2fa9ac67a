#include <pybind11/stl.h>

#include <string>

#include "support.h"

namespace lsgdr::python {

void BindModel(py::module_& module) {
  using py::arg;
  py::class_<FlaggedCell>(module, "FlaggedCell")
      .def_readonly("row", &FlaggedCell::row)
      .def_readonly("column", &FlaggedCell::column)
      .def_readonly("in_target", &FlaggedCell::in_target)
      .def_readonly("value", &FlaggedCell::value);
  py::class_<Diagnostic>(module, "Diagnostic")
      .def_readonly("code", &Diagnostic::code)
      .def_readonly("sentence", &Diagnostic::sentence)
      .def_readonly("figures", &Diagnostic::figures)
      .def_readonly("columns", &Diagnostic::columns)
      .def_readonly("cells", &Diagnostic::cells);
  py::class_<Model>(module, "Model")
      .def_static(
          "load", [](const py::bytes& path) { return Model::Load(path); }, arg("path"))
      .def_static(
          "from_bytes", [](const py::bytes& data) { return Model::FromBytes(data); }, arg("data"))
      .def(
          "save", [](const Model& model, const py::bytes& path) { model.Save(path); }, arg("path"))
      .def("to_bytes", [](const Model& model) { return py::bytes(model.ToBytes()); })
      .def_property_readonly("kind", &Model::kind)
      .def_property_readonly("converged",
                             [](const Model& model) { return model.ending().converged; })
      .def_property_readonly("law", [](const Model& model) { return model.ending().law; })
      .def_property_readonly("diagnostics", &Model::diagnostics)
      .def_property_readonly("features", &Model::features)
      .def(
          "array",
          [](const Model& model, const std::string& name) { return ToArray(model.Array(name)); },
          arg("name"))
      .def("has", &Model::Has, arg("name"))
      .def("note", &Model::Note, arg("key"))
      .def("with_note", &Model::WithNote, arg("key"), arg("text"));
  DefModel<Projection, Model>(module, "Projection")
      .def("transform", RowMethod<Projection>(&Projection::Transform, &Projection::dimension),
           arg("x"));
}

}  // namespace lsgdr::python
