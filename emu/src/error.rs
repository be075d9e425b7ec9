//! Why a call to the library failed. A fault in a kernel is a finding, not an error.

use std::io;

use wavetank_isa::object;
use wavetank_isa::occupancy::ResourceLimitError;
use wavetank_isa::target::Target;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    InvalidConfiguration(#[from] ConfigError),
    #[error(transparent)]
    InvalidArguments(#[from] ArgumentError),
    #[error("the code is for {code_target}, but {device_name} is a {device_target}")]
    TargetMismatch { code_target: Target, device_name: String, device_target: Target },
    #[error("cannot allocate {size_bytes} bytes: {source}")]
    OutOfMemory { size_bytes: u64, source: io::Error },
    /// The pointer to free is not one that was allocated, or has been freed already.
    #[error("{address:#x} is not the start of a live allocation")]
    InvalidPointer { address: u64 },
    #[error("no live allocation contains the {size_bytes} bytes at {address:#x}")]
    InvalidRange { address: u64, size_bytes: u64 },
    #[error("the {size_bytes} bytes at {address:#x} are in use, reserved or not addressable")]
    InvalidAddress { address: u64, size_bytes: u64 },
    #[error("the launch was cancelled")]
    Cancelled,
    /// The module has been unloaded, or belongs to another context.
    #[error("the module is not loaded in this context")]
    InvalidModule,
    #[error("the module does not define {name:?}")]
    SymbolNotFound { name: String },
    /// The kernel is valid, but uses the feature that this names.
    #[error("wavetank does not implement {0}")]
    Unsupported(String),
    #[error("the code object {0}")]
    Object(#[from] object::Error),
    #[error("cannot start threads: {0}")]
    Threads(io::Error),
}

impl Error {
    /// Converts the failure of a host allocation of `size_bytes`.
    pub(crate) fn from_allocation(size_bytes: usize) -> impl Fn(io::Error) -> Self + Copy {
        move |source| Self::OutOfMemory { size_bytes: size_bytes as u64, source }
    }
}

/// The launch configuration is invalid for the kernel or the device.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    #[error("the grid and the block must be at least 1 along each axis")]
    ZeroExtent,
    #[error("the block is {}, but the kernel requires {}", format_extents(.block), format_extents(.required))]
    BlockMismatch { block: [u32; 3], required: [u32; 3] },
    #[error(
        "a block of {work_item_count} work-items is too large: the kernel was built for at most {max_count}"
    )]
    BlockTooLarge { work_item_count: u128, max_count: u32 },
    #[error("the grid is too large: an axis holds at most {} work-items", u32::MAX)]
    TooManyWorkItems,
    #[error("the grid is too large: it holds at most {max_count} workgroups")]
    TooManyWorkgroups { max_count: u64 },
    #[error("the grid is too large: {target} has at most {max_count} workgroups along Y and Z")]
    GridAxisTooLarge { target: Target, max_count: u32 },
    #[error("the last workgroup is {}, which must be less than the block of {}", format_extents(.remainder), format_extents(.block))]
    RemainderTooLarge { remainder: [u32; 3], block: [u32; 3] },
    #[error(
        "a cooperative launch of {workgroup_count} workgroups is too large: the device holds at most {max_count} at once"
    )]
    CooperativeGridTooLarge { workgroup_count: u64, max_count: u64 },
    #[error(transparent)]
    ResourceLimit(#[from] ResourceLimitError),
    #[error(
        "not one workgroup fits: its {wave_count} waves of {vgpr_count} VGPRs need more than the {simd_count} SIMDs that must hold them have"
    )]
    VgprCapacity { wave_count: u32, vgpr_count: u32, simd_count: u32 },
    #[error(
        "{wave_count} resident waves need {} MiB of scratch, which is more than the limit of {} MiB or than the host can give; use a smaller grid or stack, or fast mode",
        .size_bytes >> 20,
        .max_bytes >> 20
    )]
    ScratchCapacity { wave_count: u64, size_bytes: u64, max_bytes: u64 },
    #[error(
        "the kernel descriptor asks for {required_count} user SGPRs, but its user_sgpr_count is {declared_count}"
    )]
    UserSgprCount { required_count: usize, declared_count: u32 },
    #[error("there is no workgroup {index}: the grid's are numbered 0 to {last_index}")]
    WorkgroupOutOfRange { index: u64, last_index: u64 },
}

/// The arguments do not match the kernel's signature.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ArgumentError {
    #[error(
        "the kernel takes {expected_count} argument{}, but the launch gives {actual_count}",
        if *.expected_count == 1 { "" } else { "s" }
    )]
    CountMismatch { expected_count: usize, actual_count: usize },
    #[error("argument {index} is {expected}, but the launch gives {actual}")]
    KindMismatch { index: usize, expected: ParameterKind, actual: ArgumentKind },
    #[error("the kernel's arguments take {expected_bytes} bytes, but {actual_bytes} are packed")]
    PackedSizeMismatch { expected_bytes: u64, actual_bytes: u64 },
    #[error("a kernel can have at most {max_count} arguments, of {max_bytes} bytes in all")]
    TooLarge { max_count: usize, max_bytes: u64 },
}

/// What a kernel declares for an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParameterKind {
    #[error("a value of {size_bytes} bytes")]
    Value { size_bytes: u32 },
    #[error("a pointer to a buffer")]
    GlobalPointer,
    #[error("a pointer to local memory")]
    LocalPointer,
}

/// What a launch passes for an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ArgumentKind {
    #[error("a value of {size_bytes} bytes")]
    Value { size_bytes: usize },
    #[error("a buffer")]
    Pointer,
    #[error("local memory")]
    Local,
    #[error("a null pointer")]
    Null,
}

fn format_extents([x, y, z]: &[u32; 3]) -> String {
    format!("{x},{y},{z}")
}
