// The whole interface, except the adapters of lsgdr/eigen.h.
#pragma once

#include "lsgdr/data.h"
#include "lsgdr/error.h"
#include "lsgdr/execution.h"
#include "lsgdr/log_gradients.h"
#include "lsgdr/matrix.h"
#include "lsgdr/model.h"
