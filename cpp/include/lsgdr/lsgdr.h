// The whole interface, except the adapters of lsgdr/eigen.h.
#pragma once

#include "lsgdr/active_subspace.h"
#include "lsgdr/adaptive.h"
#include "lsgdr/classic/classic.h"
#include "lsgdr/data.h"
#include "lsgdr/diffusion.h"
#include "lsgdr/effect.h"
#include "lsgdr/error.h"
#include "lsgdr/execution.h"
#include "lsgdr/gradient_learning.h"
#include "lsgdr/log_gradients.h"
#include "lsgdr/matrix.h"
#include "lsgdr/model.h"
#include "lsgdr/predictor.h"
#include "lsgdr/survival.h"
#include "lsgdr/table_schema.h"
