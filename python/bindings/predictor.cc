#include "support.h"

void lsgdr::python::BindPredictor(py::module_& /*module*/) {}
