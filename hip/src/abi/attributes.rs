//! `hipDeviceAttribute_t`: each enumerator, without its prefix, and where its value comes from.

use wavetank_emu::Device;

use super::properties::DeviceProperties;

macro_rules! define_attributes {
    (
        |$device:ident, $properties:ident|
        $(HIP $min:literal..=$max:literal { $($name:ident = $code:literal => $value:expr,)* })*
    ) => {
        /// Saturates, as ROCm does for sizes of 2 GiB and more.
        pub fn find_attribute(
            $device: &Device,
            $properties: &DeviceProperties,
            attribute: u32,
        ) -> Option<i32> {
            let value = match attribute {
                $($($code => i128::from($value),)*)*
                _ => return None,
            };
            Some(value.try_into().unwrap_or(i32::MAX))
        }

        #[cfg(test)]
        pub fn list_assertions() -> Vec<super::Assertion> {
            vec![$($(($min..=$max, format!("hipDeviceAttribute{} == {}", stringify!($name), $code)),)*)*]
        }
    };
}

define_attributes! {
    |device, properties|
    HIP 5..=7 {
        EccEnabled = 0 => properties.ECCEnabled,
        AccessPolicyMaxWindowSize = 1 => properties.accessPolicyMaxWindowSize,
        AsyncEngineCount = 2 => properties.asyncEngineCount,
        CanMapHostMemory = 3 => properties.canMapHostMemory,
        CanUseHostPointerForRegisteredMem = 4 => properties.canUseHostPointerForRegisteredMem,
        ClockRate = 5 => properties.clockRate,
        ComputeMode = 6 => properties.computeMode,
        ComputePreemptionSupported = 7 => properties.computePreemptionSupported,
        ConcurrentKernels = 8 => properties.concurrentKernels,
        ConcurrentManagedAccess = 9 => properties.concurrentManagedAccess,
        CooperativeLaunch = 10 => properties.cooperativeLaunch,
        CooperativeMultiDeviceLaunch = 11 => properties.cooperativeMultiDeviceLaunch,
        DeviceOverlap = 12 => properties.deviceOverlap,
        DirectManagedMemAccessFromHost = 13 => properties.directManagedMemAccessFromHost,
        GlobalL1CacheSupported = 14 => properties.globalL1CacheSupported,
        HostNativeAtomicSupported = 15 => properties.hostNativeAtomicSupported,
        Integrated = 16 => properties.integrated,
        IsMultiGpuBoard = 17 => properties.isMultiGpuBoard,
        KernelExecTimeout = 18 => properties.kernelExecTimeoutEnabled,
        L2CacheSize = 19 => properties.l2CacheSize,
        LocalL1CacheSupported = 20 => properties.localL1CacheSupported,
        LuidDeviceNodeMask = 22 => properties.luidDeviceNodeMask,
        ComputeCapabilityMajor = 23 => properties.major,
        ManagedMemory = 24 => properties.managedMemory,
        MaxBlocksPerMultiProcessor = 25 => properties.maxBlocksPerMultiProcessor,
        MaxBlockDimX = 26 => properties.maxThreadsDim[0],
        MaxBlockDimY = 27 => properties.maxThreadsDim[1],
        MaxBlockDimZ = 28 => properties.maxThreadsDim[2],
        MaxGridDimX = 29 => properties.maxGridSize[0],
        MaxGridDimY = 30 => properties.maxGridSize[1],
        MaxGridDimZ = 31 => properties.maxGridSize[2],
        MaxSurface1D = 32 => properties.maxSurface1D,
        MaxSurfaceCubemap = 37 => properties.maxSurfaceCubemap,
        MaxTexture1DWidth = 39 => properties.maxTexture1D,
        MaxTexture1DLinear = 41 => properties.maxTexture1DLinear,
        MaxTexture1DMipmap = 42 => properties.maxTexture1DMipmap,
        MaxTexture2DWidth = 43 => properties.maxTexture2D[0],
        MaxTexture2DHeight = 44 => properties.maxTexture2D[1],
        MaxTexture3DWidth = 49 => properties.maxTexture3D[0],
        MaxTexture3DHeight = 50 => properties.maxTexture3D[1],
        MaxTexture3DDepth = 51 => properties.maxTexture3D[2],
        MaxTextureCubemap = 53 => properties.maxTextureCubemap,
        MaxThreadsPerBlock = 56 => properties.maxThreadsPerBlock,
        MaxThreadsPerMultiProcessor = 57 => properties.maxThreadsPerMultiProcessor,
        MaxPitch = 58 => properties.memPitch,
        MemoryBusWidth = 59 => properties.memoryBusWidth,
        MemoryClockRate = 60 => properties.memoryClockRate,
        ComputeCapabilityMinor = 61 => properties.minor,
        MultiGpuBoardGroupID = 62 => properties.multiGpuBoardGroupID,
        MultiprocessorCount = 63 => properties.multiProcessorCount,
        PageableMemoryAccess = 65 => properties.pageableMemoryAccess,
        PageableMemoryAccessUsesHostPageTables = 66 => properties.pageableMemoryAccessUsesHostPageTables,
        PciBusId = 67 => properties.pciBusID,
        PciDeviceId = 68 => properties.pciDeviceID,
        PciDomainID = 69 => properties.pciDomainID,
        PersistingL2CacheMaxSize = 70 => properties.persistingL2CacheMaxSize,
        MaxRegistersPerBlock = 71 => properties.regsPerBlock,
        MaxRegistersPerMultiprocessor = 72 => properties.regsPerMultiprocessor,
        ReservedSharedMemPerBlock = 73 => properties.reservedSharedMemPerBlock,
        MaxSharedMemoryPerBlock = 74 => properties.sharedMemPerBlock,
        SharedMemPerBlockOptin = 75 => properties.sharedMemPerBlockOptin,
        SharedMemPerMultiprocessor = 76 => properties.sharedMemPerMultiprocessor,
        SingleToDoublePrecisionPerfRatio = 77 => properties.singleToDoublePrecisionPerfRatio,
        StreamPrioritiesSupported = 78 => properties.streamPrioritiesSupported,
        SurfaceAlignment = 79 => properties.surfaceAlignment,
        TccDriver = 80 => properties.tccDriver,
        TextureAlignment = 81 => properties.textureAlignment,
        TexturePitchAlignment = 82 => properties.texturePitchAlignment,
        TotalConstantMemory = 83 => properties.totalConstMem,
        TotalGlobalMem = 84 => properties.totalGlobalMem,
        UnifiedAddressing = 85 => properties.unifiedAddressing,
        WarpSize = 87 => properties.warpSize,
        MemoryPoolsSupported = 88 => properties.memoryPoolsSupported,
        ClockInstructionRate = 10000 => properties.clockInstructionRate,
        MaxSharedMemoryPerMultiprocessor = 10002 => properties.maxSharedMemoryPerMultiProcessor,
        CooperativeMultiDeviceUnmatchedFunc = 10007 => properties.cooperativeMultiDeviceUnmatchedFunc,
        CooperativeMultiDeviceUnmatchedGridDim = 10008 => properties.cooperativeMultiDeviceUnmatchedGridDim,
        CooperativeMultiDeviceUnmatchedBlockDim = 10009 => properties.cooperativeMultiDeviceUnmatchedBlockDim,
        CooperativeMultiDeviceUnmatchedSharedMem = 10010 => properties.cooperativeMultiDeviceUnmatchedSharedMem,
        IsLargeBar = 10011 => properties.isLargeBar,
        AsicRevision = 10012 => properties.asicRevision,
        CanUseStreamWaitValue = 10013 => 1,
        ImageSupport = 10014 => 0,
        PhysicalMultiProcessorCount = 10015 => device.parameters().compute_units,
        FineGrainSupport = 10016 => 1,
    }
    HIP 6..=7 {
        VirtualMemoryManagementSupported = 89 => 0,
        HostRegisterSupported = 90 => properties.hostRegisterSupported,
        MemoryPoolSupportedHandleTypes = 91 => properties.memoryPoolSupportedHandleTypes,
        WallClockRate = 10017 => device.parameters().reference_clock_mhz * 1000,
    }
    HIP 7..=7 {
        NumberOfXccs = 10018 => device.parameters().dies,
        MaxAvailableVgprsPerThread = 10019 => device.target.vgpr_file(device.target.wave_sizes()[0]).addressable_count,
        PciChipId = 10020 => 0,
    }
}
