// ROCm has a part of hip_runtime_api.h under this name.
#pragma once

#include "hip_runtime_api.h"
