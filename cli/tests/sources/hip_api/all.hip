// One translation unit, so that the headers are parsed once for each target.
#include "atomics.hip"
#include "complex.hip"
#include "groups.hip"
#include "half.hip"
#include "intrinsics.hip"
#include "warp.hip"
