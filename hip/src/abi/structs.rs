//! The structures that the exported functions take. A `u64` is a `size_t` or an address.

use super::{FunctionHandle, NodeHandle, StreamHandle};
use crate::ffi::In;

/// `hipHostFn_t`
pub type HostFunction = extern "C" fn(user_data: u64);
/// `hipStreamCallback_t`
pub type StreamCallback = extern "C" fn(StreamHandle, super::ErrorCode, user_data: u64);
/// A pointer to the value of each kernel argument.
pub type ArgumentPointers = In<In<u8>>;

define_structs! {
    HIP 5..=7: Dim3 = dim3 { x: u32, y: u32, z: u32, }
    HIP 5..=7: Extent = hipExtent { width: u64, height: u64, depth: u64, }
    HIP 5..=7: Position = hipPos { x: u64, y: u64, z: u64, }
    HIP 5..=7: PitchedPointer = hipPitchedPtr { ptr: u64, pitch: u64, xsize: u64, ysize: u64, }
    HIP 5..=7: ChannelFormat = hipChannelFormatDesc { x: i32, y: i32, z: i32, w: i32, f: u32, }
    HIP 5..=7: MemoryLocation = hipMemLocation { r#type: u32, id: i32, }
    HIP 5..=7: MemoryAccess = hipMemAccessDesc { location: MemoryLocation, flags: u32, }
    HIP 5..=7: PoolProperties = hipMemPoolProps {
        allocType: u32, handleTypes: u32, location: MemoryLocation, win32SecurityAttributes: u64,
        _reserved: [u8; 64],
    }
    HIP 6..=7: PointerAttributes = hipPointerAttribute_t {
        r#type: u32, device: i32, devicePointer: u64, hostPointer: u64, isManaged: i32,
        allocationFlags: u32,
    }
    HIP 5..=7: FunctionAttributes = hipFuncAttributes {
        binaryVersion: i32, cacheModeCA: i32, constSizeBytes: u64, localSizeBytes: u64,
        maxDynamicSharedSizeBytes: i32, maxThreadsPerBlock: i32, numRegs: i32,
        preferredShmemCarveout: i32, ptxVersion: i32, sharedSizeBytes: u64,
    }

    HIP 5..=7: Copy3dParameters = hipMemcpy3DParms {
        srcArray: u64, srcPos: Position, srcPtr: PitchedPointer,
        dstArray: u64, dstPos: Position, dstPtr: PitchedPointer,
        extent: Extent, kind: u32,
    }
    HIP 7..=7: PeerCopy3dParameters = hipMemcpy3DPeerParms {
        srcArray: u64, srcPos: Position, srcPtr: PitchedPointer, srcDevice: i32,
        dstArray: u64, dstPos: Position, dstPtr: PitchedPointer, dstDevice: i32,
        extent: Extent,
    }
    HIP 5..=7: DriverCopy2d = hip_Memcpy2D {
        srcXInBytes: u64, srcY: u64, srcMemoryType: u32,
        srcHost: u64, srcDevice: u64, srcArray: u64, srcPitch: u64,
        dstXInBytes: u64, dstY: u64, dstMemoryType: u32,
        dstHost: u64, dstDevice: u64, dstArray: u64, dstPitch: u64,
        WidthInBytes: u64, Height: u64,
    }
    HIP 6..=7: DriverCopy3d = HIP_MEMCPY3D {
        srcXInBytes: u64, srcY: u64, srcZ: u64, srcLOD: u64, srcMemoryType: u32,
        srcHost: u64, srcDevice: u64, srcArray: u64, srcPitch: u64, srcHeight: u64,
        dstXInBytes: u64, dstY: u64, dstZ: u64, dstLOD: u64, dstMemoryType: u32,
        dstHost: u64, dstDevice: u64, dstArray: u64, dstPitch: u64, dstHeight: u64,
        WidthInBytes: u64, Height: u64, Depth: u64,
    }
    HIP 5..=5: Hip5DriverCopy3d = HIP_MEMCPY3D {
        srcXInBytes: u32, srcY: u32, srcZ: u32, srcLOD: u32, srcMemoryType: u32,
        srcHost: u64, srcDevice: u64, srcArray: u64, srcPitch: u32, srcHeight: u32,
        dstXInBytes: u32, dstY: u32, dstZ: u32, dstLOD: u32, dstMemoryType: u32,
        dstHost: u64, dstDevice: u64, dstArray: u64, dstPitch: u32, dstHeight: u32,
        WidthInBytes: u32, Height: u32, Depth: u32,
    }

    HIP 5..=7: LaunchParameters = hipLaunchParams {
        func: FunctionHandle, gridDim: Dim3, blockDim: Dim3, args: ArgumentPointers,
        sharedMem: u64, stream: StreamHandle,
    }
    HIP 7..=7: LaunchAttribute = hipLaunchAttribute { id: u32, pad: [u8; 4], val: [u64; 8], }
    HIP 7..=7: ExtendedLaunchConfig = hipLaunchConfig_t {
        gridDim: Dim3, blockDim: Dim3, dynamicSmemBytes: u64, stream: StreamHandle,
        attrs: In<LaunchAttribute>, numAttrs: u32,
    }
    HIP 7..=7: DriverLaunchConfig = HIP_LAUNCH_CONFIG {
        gridDimX: u32, gridDimY: u32, gridDimZ: u32, blockDimX: u32, blockDimY: u32, blockDimZ: u32,
        sharedMemBytes: u32, hStream: StreamHandle, attrs: In<LaunchAttribute>, numAttrs: u32,
    }

    HIP 5..=7: KernelNodeParameters = hipKernelNodeParams {
        blockDim: Dim3, extra: In<In<u8>>, func: FunctionHandle, gridDim: Dim3,
        kernelParams: ArgumentPointers, sharedMemBytes: u32,
    }
    HIP 5..=7: FillParameters = hipMemsetParams {
        dst: u64, elementSize: u32, height: u64, pitch: u64, value: u32, width: u64,
    }
    HIP 5..=7: HostNodeParameters = hipHostNodeParams { r#fn: Option<HostFunction>, userData: u64, }
    HIP 6..=7: CopyNodeParameters = hipMemcpyNodeParams {
        flags: i32, reserved: [i32; 3], copyParams: Copy3dParameters,
    }
    HIP 6..=7: AllocationNodeParameters = hipMemAllocNodeParams {
        poolProps: PoolProperties, accessDescs: In<MemoryAccess>, accessDescCount: u64,
        bytesize: u64, dptr: u64,
    }
    HIP 6..=7: NodeParameters = hipGraphNodeParams {
        r#type: u32, reserved0: [i32; 3], reserved1: [u64; 29], reserved2: u64,
    }
    HIP 6..=7: InstantiateParameters = hipGraphInstantiateParams {
        errNode_out: NodeHandle, flags: u64, result_out: u32, uploadStream: StreamHandle,
    }
}

impl From<Dim3> for [u32; 3] {
    fn from(Dim3 { x, y, z }: Dim3) -> Self {
        [x, y, z]
    }
}

impl From<[u32; 3]> for Dim3 {
    fn from([x, y, z]: [u32; 3]) -> Self {
        Self { x, y, z }
    }
}

/// Converts between driver-style copies, whose fields have the same names but not the same types.
macro_rules! convert_to_driver_copy_3d {
    ($source:ty, $($field:ident)*) => {
        impl From<$source> for DriverCopy3d {
            #[allow(clippy::useless_conversion, reason = "only some fields are widened")]
            fn from(copy: $source) -> Self {
                Self { $($field: copy.$field.into(),)* ..Self { Depth: 1, ..bytemuck::Zeroable::zeroed() } }
            }
        }
    };
}

convert_to_driver_copy_3d! {
    DriverCopy2d,
    srcXInBytes srcY srcMemoryType srcHost srcDevice srcPitch
    dstXInBytes dstY dstMemoryType dstHost dstDevice dstPitch WidthInBytes Height
}

convert_to_driver_copy_3d! {
    Hip5DriverCopy3d,
    srcXInBytes srcY srcZ srcMemoryType srcHost srcDevice srcPitch srcHeight
    dstXInBytes dstY dstZ dstMemoryType dstHost dstDevice dstPitch dstHeight WidthInBytes Height Depth
}
