#include "support.h"

void lsgdr::python::BindClassic(py::module_& /*module*/) {}
