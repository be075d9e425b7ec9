// Stands in for ROCm's device libraries. It is linked ahead of libclc, which supplies the rest.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define BUILTIN __attribute__((overloadable, always_inline))

#include "ockl.cl"

#include "hostcall.cl"
#include "ocml.cl"
#include "opencl.cl"
#include "special_functions.cl"
