// HIP has all of this in one header.
#pragma once

#include "cuda_runtime.h"
