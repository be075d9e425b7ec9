// Copies and fills.
#pragma once

typedef enum hipMemcpyKind {
  hipMemcpyHostToHost,
  hipMemcpyHostToDevice,
  hipMemcpyDeviceToHost,
  hipMemcpyDeviceToDevice,
  hipMemcpyDefault,
  hipMemcpyDeviceToDeviceNoCU = 1024
} hipMemcpyKind;

typedef struct hipPitchedPtr {
  void *ptr;
  size_t pitch, xsize, ysize;
} hipPitchedPtr;

typedef struct hipExtent {
  size_t width, height, depth;
} hipExtent;

typedef struct hipPos {
  size_t x, y, z;
} hipPos;

typedef struct hipMemcpy3DParms {
  hipArray_t srcArray;
  hipPos srcPos;
  hipPitchedPtr srcPtr;
  hipArray_t dstArray;
  hipPos dstPos;
  hipPitchedPtr dstPtr;
  hipExtent extent;
  hipMemcpyKind kind;
} hipMemcpy3DParms;

typedef struct hip_Memcpy2D {
  size_t srcXInBytes, srcY;
  hipMemoryType srcMemoryType;
  const void *srcHost;
  hipDeviceptr_t srcDevice;
  hipArray_t srcArray;
  size_t srcPitch, dstXInBytes, dstY;
  hipMemoryType dstMemoryType;
  void *dstHost;
  hipDeviceptr_t dstDevice;
  hipArray_t dstArray;
  size_t dstPitch, WidthInBytes, Height;
} hip_Memcpy2D;

typedef struct HIP_MEMCPY3D {
  size_t srcXInBytes, srcY, srcZ, srcLOD;
  hipMemoryType srcMemoryType;
  const void *srcHost;
  hipDeviceptr_t srcDevice;
  hipArray_t srcArray;
  size_t srcPitch, srcHeight, dstXInBytes, dstY, dstZ, dstLOD;
  hipMemoryType dstMemoryType;
  void *dstHost;
  hipDeviceptr_t dstDevice;
  hipArray_t dstArray;
  size_t dstPitch, dstHeight, WidthInBytes, Height, Depth;
} HIP_MEMCPY3D;

static inline hipPitchedPtr make_hipPitchedPtr(void *address, size_t pitch, size_t width,
                                               size_t height) {
  const hipPitchedPtr pointer = {address, pitch, width, height};
  return pointer;
}
static inline hipExtent make_hipExtent(size_t width, size_t height, size_t depth) {
  const hipExtent extent = {width, height, depth};
  return extent;
}
static inline hipPos make_hipPos(size_t x, size_t y, size_t z) {
  const hipPos position = {x, y, z};
  return position;
}

hipError_t hipMemcpyWithStream(void *destination, const void *source, size_t size,
                               hipMemcpyKind kind, hipStream_t stream);
hipError_t hipMemcpy(void *destination, const void *source, size_t size, hipMemcpyKind kind);
hipError_t hipMemcpyAsync(void *destination, const void *source, size_t size, hipMemcpyKind kind,
                          hipStream_t stream WAVETANK_DEFAULT(0));
hipError_t hipMemcpyHtoD(hipDeviceptr_t destination, const void *source, size_t size);
hipError_t hipMemcpyHtoDAsync(hipDeviceptr_t destination, const void *source, size_t size,
                              hipStream_t stream);
hipError_t hipMemcpyDtoH(void *destination, hipDeviceptr_t source, size_t size);
hipError_t hipMemcpyDtoHAsync(void *destination, hipDeviceptr_t source, size_t size,
                              hipStream_t stream);
hipError_t hipMemcpyDtoD(hipDeviceptr_t destination, hipDeviceptr_t source, size_t size);
hipError_t hipMemcpyDtoDAsync(hipDeviceptr_t destination, hipDeviceptr_t source, size_t size,
                              hipStream_t stream);
hipError_t hipMemcpyPeer(void *destination, int destination_device, const void *source,
                         int source_device, size_t size);
hipError_t hipMemcpyPeerAsync(void *destination, int destination_device, const void *source,
                              int source_device, size_t size,
                              hipStream_t stream WAVETANK_DEFAULT(0));
hipError_t hipMemcpyToSymbol(const void *symbol, const void *source, size_t size,
                             size_t offset WAVETANK_DEFAULT(0),
                             hipMemcpyKind kind WAVETANK_DEFAULT(hipMemcpyHostToDevice));
hipError_t hipMemcpyToSymbolAsync(const void *symbol, const void *source, size_t size,
                                  size_t offset, hipMemcpyKind kind,
                                  hipStream_t stream WAVETANK_DEFAULT(0));
hipError_t hipMemcpyFromSymbol(void *destination, const void *symbol, size_t size,
                               size_t offset WAVETANK_DEFAULT(0),
                               hipMemcpyKind kind WAVETANK_DEFAULT(hipMemcpyDeviceToHost));
hipError_t hipMemcpyFromSymbolAsync(void *destination, const void *symbol, size_t size,
                                    size_t offset, hipMemcpyKind kind,
                                    hipStream_t stream WAVETANK_DEFAULT(0));

hipError_t hipMemcpy2D(void *destination, size_t destination_pitch, const void *source,
                       size_t source_pitch, size_t width, size_t height, hipMemcpyKind kind);
hipError_t hipMemcpy2DAsync(void *destination, size_t destination_pitch, const void *source,
                            size_t source_pitch, size_t width, size_t height, hipMemcpyKind kind,
                            hipStream_t stream WAVETANK_DEFAULT(0));
hipError_t hipMemcpyParam2D(const hip_Memcpy2D *copy);
hipError_t hipMemcpyParam2DAsync(const hip_Memcpy2D *copy, hipStream_t stream WAVETANK_DEFAULT(0));
hipError_t hipMemcpy3D(const hipMemcpy3DParms *copy);
hipError_t hipMemcpy3DAsync(const hipMemcpy3DParms *copy, hipStream_t stream WAVETANK_DEFAULT(0));
hipError_t hipDrvMemcpy3D(const HIP_MEMCPY3D *copy);
hipError_t hipDrvMemcpy3DAsync(const HIP_MEMCPY3D *copy, hipStream_t stream);

hipError_t hipMemset(void *destination, int value, size_t size);
hipError_t hipMemsetAsync(void *destination, int value, size_t size,
                          hipStream_t stream WAVETANK_DEFAULT(0));
hipError_t hipMemsetD8(hipDeviceptr_t destination, unsigned char value, size_t count);
hipError_t hipMemsetD8Async(hipDeviceptr_t destination, unsigned char value, size_t count,
                            hipStream_t stream WAVETANK_DEFAULT(0));
hipError_t hipMemsetD16(hipDeviceptr_t destination, unsigned short value, size_t count);
hipError_t hipMemsetD16Async(hipDeviceptr_t destination, unsigned short value, size_t count,
                             hipStream_t stream WAVETANK_DEFAULT(0));
hipError_t hipMemsetD32(hipDeviceptr_t destination, int value, size_t count);
hipError_t hipMemsetD32Async(hipDeviceptr_t destination, int value, size_t count,
                             hipStream_t stream WAVETANK_DEFAULT(0));
hipError_t hipMemset2D(void *destination, size_t pitch, int value, size_t width, size_t height);
hipError_t hipMemset2DAsync(void *destination, size_t pitch, int value, size_t width, size_t height,
                            hipStream_t stream WAVETANK_DEFAULT(0));
hipError_t hipMemset3D(hipPitchedPtr destination, int value, hipExtent extent);
hipError_t hipMemset3DAsync(hipPitchedPtr destination, int value, hipExtent extent,
                            hipStream_t stream WAVETANK_DEFAULT(0));
