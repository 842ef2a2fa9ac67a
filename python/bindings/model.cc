#include <string>

#include "support.h"

namespace lsgdr::python {

void BindModel(py::module_& module) {
  using py::arg;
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
      .def_property_readonly("fallbacks",
                             [](const Model& model) { return model.ending().fallbacks; })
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
