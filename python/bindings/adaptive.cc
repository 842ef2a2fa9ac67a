#include "support.h"

void lsgdr::python::BindAdaptive(py::module_& /*module*/) {}
