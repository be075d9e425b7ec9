// ROCm has a part of hip_runtime.h under this name.
#pragma once

#include "hip_runtime.h"
