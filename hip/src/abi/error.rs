//! `hipError_t`.

use std::ffi::CStr;

use crate::ffi::NullPointer;

pub type Status<T = ()> = Result<T, Error>;

/// A `hipError_t` that may be `hipSuccess`, or no valid enumerator at all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct ErrorCode(pub u32);

impl ErrorCode {
    pub const SUCCESS: Self = Self(0);

    /// The enumerator's name and its description. `None` for an invalid code.
    pub fn find_name_and_description(self) -> Option<(&'static CStr, &'static CStr)> {
        if self == Self::SUCCESS {
            return Some((c"hipSuccess", c"no error"));
        }
        let &(_, name, description) = ERRORS.iter().find(|(error, ..)| *error as u32 == self.0)?;
        let name = CStr::from_bytes_with_nul(name.as_bytes()).ok()?;
        Some((name, description.unwrap_or(name)))
    }
}

impl From<Status> for ErrorCode {
    fn from(status: Status) -> Self {
        Self(status.err().map_or(0, |error| error as u32))
    }
}

impl From<NullPointer> for Error {
    fn from(_: NullPointer) -> Self {
        Self::InvalidValue
    }
}

/// Errors that this runtime never returns have no description.
macro_rules! define_errors {
    ($($name:ident = $code:literal $(: $description:literal)?,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Error { $($name = $code,)* }

        pub const ERRORS: &[(Error, &str, Option<&CStr>)] = &[$((
            Error::$name,
            concat!("hipError", stringify!($name), "\0"),
            [$($description)?].first().copied(),
        ),)*];
    };
}

define_errors! {
    InvalidValue = 1: c"invalid argument",
    OutOfMemory = 2: c"out of memory",
    NotInitialized = 3: c"initialization error",
    Deinitialized = 4,
    ProfilerDisabled = 5,
    ProfilerNotInitialized = 6,
    ProfilerAlreadyStarted = 7,
    ProfilerAlreadyStopped = 8,
    InvalidConfiguration = 9: c"invalid configuration argument",
    InvalidPitchValue = 12: c"invalid pitch argument",
    InvalidSymbol = 13: c"invalid device symbol",
    InvalidDevicePointer = 17: c"invalid device pointer",
    InvalidMemcpyDirection = 21: c"invalid copy direction for memcpy",
    InsufficientDriver = 35,
    MissingConfiguration = 52: c"the kernel launch is not configured",
    PriorLaunchFailure = 53,
    InvalidDeviceFunction = 98: c"invalid device function",
    NoDevice = 100: c"no ROCm-capable device is detected",
    InvalidDevice = 101: c"invalid device ordinal",
    InvalidImage = 200: c"device kernel image is invalid",
    InvalidContext = 201: c"invalid device context",
    ContextAlreadyCurrent = 202,
    MapFailed = 205,
    UnmapFailed = 206,
    ArrayIsMapped = 207,
    AlreadyMapped = 208,
    NoBinaryForGpu = 209: c"no kernel image is available for execution on the device",
    AlreadyAcquired = 210,
    NotMapped = 211,
    NotMappedAsArray = 212,
    NotMappedAsPointer = 213,
    ECCNotCorrectable = 214,
    UnsupportedLimit = 215: c"unsupported limit",
    ContextAlreadyInUse = 216,
    PeerAccessUnsupported = 217,
    InvalidKernelFile = 218,
    InvalidGraphicsContext = 219,
    InvalidSource = 300,
    FileNotFound = 301: c"file not found",
    SharedObjectSymbolNotFound = 302,
    SharedObjectInitFailed = 303,
    OperatingSystem = 304,
    InvalidHandle = 400: c"invalid resource handle",
    IllegalState = 401: c"the operation is invalid in the current state",
    NotFound = 500: c"named symbol not found",
    NotReady = 600: c"device not ready",
    IllegalAddress = 700: c"an illegal memory access was encountered",
    LaunchOutOfResources = 701: c"too many resources requested for launch",
    LaunchTimeOut = 702: c"the launch timed out and was terminated",
    PeerAccessAlreadyEnabled = 704,
    PeerAccessNotEnabled = 705: c"peer access is not enabled",
    SetOnActiveProcess = 708,
    ContextIsDestroyed = 709: c"context is destroyed",
    Assert = 710: c"device-side assert triggered",
    HostMemoryAlreadyRegistered = 712: c"the host memory is already registered",
    HostMemoryNotRegistered = 713: c"the host memory is not registered",
    LaunchFailure = 719: c"unspecified launch failure",
    CooperativeLaunchTooLarge = 720: c"too many blocks in cooperative launch",
    NotSupported = 801: c"operation not supported",
    StreamCaptureUnsupported = 900: c"operation not permitted when stream is capturing",
    StreamCaptureInvalidated = 901: c"an earlier error invalidated the stream capture",
    StreamCaptureMerge = 902: c"the operation would merge two stream captures",
    StreamCaptureUnmatched = 903: c"the capture did not begin in this stream",
    StreamCaptureUnjoined = 904: c"a forked stream has not joined the capture's origin stream",
    StreamCaptureIsolation = 905: c"a captured stream cannot depend on uncaptured work",
    StreamCaptureImplicit = 906: c"the legacy stream cannot depend on a capturing stream",
    CapturedEvent = 907: c"the event was last recorded in a capturing stream",
    StreamCaptureWrongThread = 908: c"the capture began in another thread",
    GraphExecUpdateFailure = 910: c"the executable graph cannot be updated from this graph",
    InvalidChannelDescriptor = 911,
    InvalidTexture = 912,
    Unknown = 999: c"unknown error",
    RuntimeMemory = 1052,
    RuntimeOther = 1053,
}
