// All of the classic methods.
#pragma once

#include "lsgdr/classic/kernel.h"
#include "lsgdr/classic/local_linear.h"
#include "lsgdr/classic/moments.h"
