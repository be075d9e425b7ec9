// HIP has the same types and functions.
#pragma once

#include <hip/hip_cooperative_groups.h>
