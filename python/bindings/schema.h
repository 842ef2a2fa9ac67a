#pragma once

#include "support.h"

namespace lsgdr::python {

void BindSchema(py::module_& module);

}  // namespace lsgdr::python
