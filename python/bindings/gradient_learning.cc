#include "support.h"

void lsgdr::python::BindGradientLearning(py::module_& /*module*/) {}
