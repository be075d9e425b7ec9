//! The other functions that a library of HIP 5, 6 or 7 exports. A prebuilt library cannot be loaded
//! unless every function that it imports exists.

use std::ffi::c_char;

use super::export::Plain;
use crate::abi::Status;
use crate::diagnostics::report_unsupported;

/// Each function ignores its parameters, as the C ABI allows.
macro_rules! export_unsupported_functions {
    (returning_text: $($text_name:ident)*; returning_status: $($name:ident)*) => {
        export_functions!(
            $(fn $name() -> Status {
                Err(report_unsupported(stringify!($name)))
            })*
            $(fn $text_name() -> Plain<*const c_char> {
                report_unsupported(stringify!($text_name));
                Plain(c"unknown".as_ptr())
            })*
        );
    };
}

export_unsupported_functions! {
    returning_text:
    hipApiName hipGetCmdName;

    returning_status:
    _Z22hipCreateSurfaceObjectPP13__hip_surfacePK15hipResourceDesc
    _Z23hipDestroySurfaceObjectP13__hip_surface __hipGetPCH hipArray3DCreate hipArray3DGetDescriptor
    hipArrayCreate hipArrayDestroy hipArrayGetDescriptor hipArrayGetInfo hipBindTexture
    hipBindTexture2D hipBindTextureToArray hipBindTextureToMipmappedArray hipCreateSurfaceObject
    hipCreateTextureObject hipDestroyExternalMemory hipDestroyExternalSemaphore
    hipDestroySurfaceObject hipDestroyTextureObject hipDeviceGetGraphMemAttribute
    hipDeviceGetTexture1DLinearMaxWidth hipDeviceSetGraphMemAttribute hipDrvGraphAddMemsetNode
    hipDrvGraphExecMemsetNodeSetParams hipDrvGraphMemcpyNodeGetParams hipEnableActivityCallback
    hipExtDisableLogging hipExtEnableLogging hipExtSetLoggingParams hipExtStreamCreateWithCUMask
    hipExternalMemoryGetMappedBuffer hipExternalMemoryGetMappedMipmappedArray hipFreeArray
    hipFreeMipmappedArray hipGLGetDevices hipGetChannelDesc hipGetMipmappedArrayLevel
    hipGetTextureAlignmentOffset hipGetTextureObjectResourceDesc hipGetTextureObjectResourceViewDesc
    hipGetTextureObjectTextureDesc hipGetTextureReference hipGraphAddBatchMemOpNode
    hipGraphAddExternalSemaphoresSignalNode hipGraphAddExternalSemaphoresWaitNode
    hipGraphBatchMemOpNodeGetParams hipGraphBatchMemOpNodeSetParams
    hipGraphExecBatchMemOpNodeSetParams hipGraphExecExternalSemaphoresSignalNodeSetParams
    hipGraphExecExternalSemaphoresWaitNodeSetParams hipGraphExternalSemaphoresSignalNodeGetParams
    hipGraphExternalSemaphoresSignalNodeSetParams hipGraphExternalSemaphoresWaitNodeGetParams
    hipGraphExternalSemaphoresWaitNodeSetParams hipGraphKernelNodeCopyAttributes
    hipGraphKernelNodeGetAttribute hipGraphKernelNodeSetAttribute hipGraphReleaseUserObject
    hipGraphRetainUserObject hipGraphicsGLRegisterBuffer hipGraphicsGLRegisterImage
    hipGraphicsMapResources hipGraphicsResourceGetMappedPointer hipGraphicsSubResourceGetMappedArray
    hipGraphicsUnmapResources hipGraphicsUnregisterResource hipImportExternalMemory
    hipImportExternalSemaphore hipInitActivityCallback hipIpcCloseMemHandle hipIpcGetEventHandle
    hipIpcGetMemHandle hipIpcOpenEventHandle hipIpcOpenMemHandle hipKernelGetAttribute
    hipKernelGetLibrary hipKernelGetName hipKernelGetParamInfo hipKernelSetAttribute
    hipLaunchCooperativeKernelMultiDevice hipLibraryEnumerateKernels hipLinkAddData hipLinkAddFile
    hipLinkComplete hipLinkCreate hipLinkDestroy hipMalloc3DArray hipMallocArray
    hipMallocMipmappedArray hipMemAddressFree hipMemAddressReserve hipMemCreate
    hipMemExportToShareableHandle hipMemGetAccess hipMemGetAllocationGranularity
    hipMemGetAllocationPropertiesFromHandle hipMemGetHandleForAddressRange hipMemGetMemPool
    hipMemImportFromShareableHandle hipMemMap hipMemMapArrayAsync hipMemPoolExportPointer
    hipMemPoolExportToShareableHandle hipMemPoolImportFromShareableHandle hipMemPoolImportPointer
    hipMemRelease hipMemRetainAllocationHandle hipMemSetAccess hipMemSetMemPool hipMemUnmap
    hipMemcpy2DArrayToArray hipMemcpy2DFromArray hipMemcpy2DFromArrayAsync
    hipMemcpy2DFromArrayAsync_spt hipMemcpy2DFromArray_spt hipMemcpy2DToArray
    hipMemcpy2DToArrayAsync hipMemcpy2DToArrayAsync_spt hipMemcpy2DToArray_spt hipMemcpy3DBatchAsync
    hipMemcpyAtoA hipMemcpyAtoD hipMemcpyAtoH hipMemcpyAtoHAsync hipMemcpyDtoA hipMemcpyFromArray
    hipMemcpyFromArray_spt hipMemcpyHtoA hipMemcpyHtoAAsync hipMemcpyToArray hipMipmappedArrayCreate
    hipMipmappedArrayDestroy hipMipmappedArrayGetLevel hipMipmappedArrayGetMemoryRequirements
    hipModuleGetTexRef hipModuleLaunchCooperativeKernelMultiDevice
    hipOccupancyAvailableDynamicSMemPerBlock hipRegisterActivityCallback hipRegisterApiCallback
    hipRegisterTracerCallback hipRemoveActivityCallback hipRemoveApiCallback
    hipSignalExternalSemaphoresAsync hipStreamBatchMemOp hipStreamCopyAttributes
    hipStreamGetAttribute hipStreamSetAttribute hipTexObjectCreate hipTexObjectDestroy
    hipTexObjectGetResourceDesc hipTexObjectGetResourceViewDesc hipTexObjectGetTextureDesc
    hipTexRefGetAddress hipTexRefGetAddressMode hipTexRefGetArray hipTexRefGetBorderColor
    hipTexRefGetFilterMode hipTexRefGetFlags hipTexRefGetFormat hipTexRefGetMaxAnisotropy
    hipTexRefGetMipMappedArray hipTexRefGetMipmapFilterMode hipTexRefGetMipmapLevelBias
    hipTexRefGetMipmapLevelClamp hipTexRefSetAddress hipTexRefSetAddress2D hipTexRefSetAddressMode
    hipTexRefSetArray hipTexRefSetBorderColor hipTexRefSetFilterMode hipTexRefSetFlags
    hipTexRefSetFormat hipTexRefSetMaxAnisotropy hipTexRefSetMipmapFilterMode
    hipTexRefSetMipmapLevelBias hipTexRefSetMipmapLevelClamp hipTexRefSetMipmappedArray
    hipUnbindTexture hipUserObjectCreate hipUserObjectRelease hipUserObjectRetain
    hipWaitExternalSemaphoresAsync hiprtcGetBitcode hiprtcGetBitcodeSize hiprtcLinkAddData
    hiprtcLinkAddFile hiprtcLinkComplete hiprtcLinkCreate hiprtcLinkDestroy
}
