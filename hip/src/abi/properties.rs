//! `hipDeviceProp_t`, in both of its layouts.

define_structs! {
    HIP 6..=7: DeviceProperties = hipDeviceProp_tR0600 {
        name: [u8; 256], uuid: [u8; 16], luid: [u8; 8], luidDeviceNodeMask: u32,
        totalGlobalMem: u64, sharedMemPerBlock: u64, regsPerBlock: i32, warpSize: i32,
        memPitch: u64, maxThreadsPerBlock: i32, maxThreadsDim: [i32; 3], maxGridSize: [i32; 3],
        clockRate: i32, totalConstMem: u64, major: i32, minor: i32, textureAlignment: u64,
        texturePitchAlignment: u64, deviceOverlap: i32, multiProcessorCount: i32,
        kernelExecTimeoutEnabled: i32, integrated: i32, canMapHostMemory: i32, computeMode: i32,
        maxTexture1D: i32, maxTexture1DMipmap: i32, maxTexture1DLinear: i32,
        maxTexture2D: [i32; 2], maxTexture2DMipmap: [i32; 2], maxTexture2DLinear: [i32; 3],
        maxTexture2DGather: [i32; 2], maxTexture3D: [i32; 3], maxTexture3DAlt: [i32; 3],
        maxTextureCubemap: i32, maxTexture1DLayered: [i32; 2], maxTexture2DLayered: [i32; 3],
        maxTextureCubemapLayered: [i32; 2], maxSurface1D: i32, maxSurface2D: [i32; 2],
        maxSurface3D: [i32; 3], maxSurface1DLayered: [i32; 2], maxSurface2DLayered: [i32; 3],
        maxSurfaceCubemap: i32, maxSurfaceCubemapLayered: [i32; 2], surfaceAlignment: u64,
        concurrentKernels: i32, ECCEnabled: i32, pciBusID: i32, pciDeviceID: i32, pciDomainID: i32,
        tccDriver: i32, asyncEngineCount: i32, unifiedAddressing: i32, memoryClockRate: i32,
        memoryBusWidth: i32, l2CacheSize: i32, persistingL2CacheMaxSize: i32,
        maxThreadsPerMultiProcessor: i32, streamPrioritiesSupported: i32,
        globalL1CacheSupported: i32, localL1CacheSupported: i32, sharedMemPerMultiprocessor: u64,
        regsPerMultiprocessor: i32, managedMemory: i32, isMultiGpuBoard: i32,
        multiGpuBoardGroupID: i32, hostNativeAtomicSupported: i32,
        singleToDoublePrecisionPerfRatio: i32, pageableMemoryAccess: i32,
        concurrentManagedAccess: i32, computePreemptionSupported: i32,
        canUseHostPointerForRegisteredMem: i32, cooperativeLaunch: i32,
        cooperativeMultiDeviceLaunch: i32, sharedMemPerBlockOptin: u64,
        pageableMemoryAccessUsesHostPageTables: i32, directManagedMemAccessFromHost: i32,
        maxBlocksPerMultiProcessor: i32, accessPolicyMaxWindowSize: i32,
        reservedSharedMemPerBlock: u64, hostRegisterSupported: i32, sparseHipArraySupported: i32,
        hostRegisterReadOnlySupported: i32, timelineSemaphoreInteropSupported: i32,
        memoryPoolsSupported: i32, gpuDirectRDMASupported: i32,
        gpuDirectRDMAFlushWritesOptions: u32, gpuDirectRDMAWritesOrdering: i32,
        memoryPoolSupportedHandleTypes: u32, deferredMappingHipArraySupported: i32,
        ipcEventSupported: i32, clusterLaunch: i32, unifiedFunctionPointers: i32,
        reserved: [i32; 63], hipReserved: [i32; 32], gcnArchName: [u8; 256],
        maxSharedMemoryPerMultiProcessor: u64, clockInstructionRate: i32, arch: u32,
        hdpMemFlushCntl: u64, hdpRegFlushCntl: u64, cooperativeMultiDeviceUnmatchedFunc: i32,
        cooperativeMultiDeviceUnmatchedGridDim: i32, cooperativeMultiDeviceUnmatchedBlockDim: i32,
        cooperativeMultiDeviceUnmatchedSharedMem: i32, isLargeBar: i32, asicRevision: i32,
    }
    HIP 5..=5: Hip5DeviceProperties = hipDeviceProp_t {
        name: [u8; 256], totalGlobalMem: u64, sharedMemPerBlock: u64, regsPerBlock: i32,
        warpSize: i32, maxThreadsPerBlock: i32, maxThreadsDim: [i32; 3], maxGridSize: [i32; 3],
        clockRate: i32, memoryClockRate: i32, memoryBusWidth: i32, totalConstMem: u64, major: i32,
        minor: i32, multiProcessorCount: i32, l2CacheSize: i32, maxThreadsPerMultiProcessor: i32,
        computeMode: i32, clockInstructionRate: i32, arch: u32, concurrentKernels: i32,
        pciDomainID: i32, pciBusID: i32, pciDeviceID: i32, maxSharedMemoryPerMultiProcessor: u64,
        isMultiGpuBoard: i32, canMapHostMemory: i32, gcnArch: i32, gcnArchName: [u8; 256],
        integrated: i32, cooperativeLaunch: i32, cooperativeMultiDeviceLaunch: i32,
        maxTexture1DLinear: i32, maxTexture1D: i32, maxTexture2D: [i32; 2], maxTexture3D: [i32; 3],
        hdpMemFlushCntl: u64, hdpRegFlushCntl: u64, memPitch: u64, textureAlignment: u64,
        texturePitchAlignment: u64, kernelExecTimeoutEnabled: i32, ECCEnabled: i32, tccDriver: i32,
        cooperativeMultiDeviceUnmatchedFunc: i32, cooperativeMultiDeviceUnmatchedGridDim: i32,
        cooperativeMultiDeviceUnmatchedBlockDim: i32,
        cooperativeMultiDeviceUnmatchedSharedMem: i32, isLargeBar: i32, asicRevision: i32,
        managedMemory: i32, directManagedMemAccessFromHost: i32, concurrentManagedAccess: i32,
        pageableMemoryAccess: i32, pageableMemoryAccessUsesHostPageTables: i32,
    }
}

impl Hip5DeviceProperties {
    /// `gcnArch` is the target's name as a decimal number, such as 906.
    pub fn new(properties: &DeviceProperties, gcnArch: i32) -> Self {
        macro_rules! copy_fields {
            ($($field:ident)*) => { Self { gcnArch, $($field: properties.$field,)* } };
        }
        copy_fields! {
            name totalGlobalMem sharedMemPerBlock regsPerBlock warpSize maxThreadsPerBlock
            maxThreadsDim maxGridSize clockRate memoryClockRate memoryBusWidth totalConstMem major
            minor multiProcessorCount l2CacheSize maxThreadsPerMultiProcessor computeMode
            clockInstructionRate arch concurrentKernels pciDomainID pciBusID pciDeviceID
            maxSharedMemoryPerMultiProcessor isMultiGpuBoard canMapHostMemory gcnArchName
            integrated cooperativeLaunch cooperativeMultiDeviceLaunch maxTexture1DLinear
            maxTexture1D maxTexture2D maxTexture3D hdpMemFlushCntl hdpRegFlushCntl memPitch
            textureAlignment texturePitchAlignment kernelExecTimeoutEnabled ECCEnabled tccDriver
            cooperativeMultiDeviceUnmatchedFunc cooperativeMultiDeviceUnmatchedGridDim
            cooperativeMultiDeviceUnmatchedBlockDim cooperativeMultiDeviceUnmatchedSharedMem
            isLargeBar asicRevision managedMemory directManagedMemAccessFromHost
            concurrentManagedAccess pageableMemoryAccess pageableMemoryAccessUsesHostPageTables
        }
    }
}
