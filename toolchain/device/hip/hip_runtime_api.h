// The host's side of HIP, with the ABI of HIP 7. It has no textures, arrays, surfaces, external
// resources or graphics interoperation.
#pragma once

#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include "hip_common.h"

#ifdef __cplusplus
extern "C" {
#endif

// Each of these needs the ones before it.
#include "api/errors.h"
#include "api/handles.h"

#include "api/device_attributes.h"
#include "api/device_properties.h"
#include "api/devices.h"
#include "api/streams.h"

#include "api/copies.h"
#include "api/memory.h"
#include "api/memory_pools.h"

#include "api/launches.h"
#include "api/modules.h"

#include "api/graphs.h"

#ifdef __cplusplus
}

#include "api/templates.h"
#endif
