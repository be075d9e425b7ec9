//! Builds the benchmark's kernels for a device, and times launches of them.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use wavetank_emu::{Argument, Buffer, Device, Launch, Mode, Options, Report};
use wavetank_isa::object::CodeObject;
use wavetank_oracle::llvm;

/// A source file, and the flags that it is built with.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Source {
    text: &'static str,
    flags: Vec<String>,
}

macro_rules! source {
    ($name:literal $(, $flag:expr)*) => {
        $crate::benchmark::Source::new(include_str!(concat!("../../../accuracy/", $name, ".cl")))
            $(.with_flag(format!($flag)))*
    };
}
pub(crate) use source;

impl Source {
    pub fn new(text: &'static str) -> Self {
        // As hipcc would build it.
        let flags = ["-O3", "-ffp-contract=fast", "-cl-uniform-work-group-size"];
        Self { text, flags: flags.map(String::from).into() }
    }

    pub fn with_flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    fn compile_cached(&self, target: &'static str) -> Arc<OnceLock<Vec<u8>>> {
        type Builds = HashMap<(Source, &'static str), Arc<OnceLock<Vec<u8>>>>;
        static BUILDS: LazyLock<Mutex<Builds>> = LazyLock::new(Mutex::default);
        let build = Arc::clone(BUILDS.lock().unwrap().entry((self.clone(), target)).or_default());
        build.get_or_init(|| {
            let flags: Vec<_> = self.flags.iter().map(String::as_str).collect();
            llvm::compile_opencl(target, self.text, &flags)
                .unwrap_or_else(|error| panic!("{error}"))
        });
        build
    }
}

/// One kernel on one device.
#[derive(Clone)]
pub struct Benchmark<'a> {
    pub device: &'a Device,
    pub source: Source,
    pub kernel: &'a str,
    pub mode: Mode,
    pub warm: bool,
}

impl<'a> Benchmark<'a> {
    pub fn new_timed(device: &'a Device, source: Source, kernel: &'a str) -> Self {
        Self { device, source, kernel, mode: Mode::Timed, warm: false }
    }

    pub fn new_estimated(device: &'a Device, source: Source, kernel: &'a str) -> Self {
        Self { mode: Mode::Estimate, ..Self::new_timed(device, source, kernel) }
    }

    pub fn with_warm(self, warm: bool) -> Self {
        Self { warm, ..self }
    }

    pub fn run_launch(&self, launch: &mut Launch) -> Report {
        let build = self.source.compile_cached(self.device.target.name());
        let object = CodeObject::parse(build.wait()).expect("clang's output is a code object");
        let kernel = object.kernels().iter().find(|kernel| kernel.name == self.kernel);
        let options = Options {
            mode: self.mode,
            warm: self.warm,
            device: Some(self.device.clone()),
            threads: Some(NonZeroUsize::MIN),
            ..Options::default()
        };
        let kernel = kernel.unwrap_or_else(|| panic!("the source has no kernel {}", self.kernel));
        let report = wavetank_emu::run(&object, kernel, launch, &options)
            .unwrap_or_else(|error| panic!("{}: {error}", self.kernel));
        assert_eq!(report.findings, [], "{}", self.kernel);
        report
    }

    pub fn measure_microseconds(&self, mut launch: Launch) -> f64 {
        self.run_launch(&mut launch).time_us.expect("the mode is not fast")
    }

    /// Returns the marginal cycles of one iteration of a loop that is too long to simulate in full.
    pub fn measure_cycles_per_iteration(
        &self,
        repetitions: u32,
        launch: impl Fn(u32) -> Launch,
    ) -> f64 {
        let [short, long] =
            [repetitions, 2 * repetitions].map(|count| self.measure_microseconds(launch(count)));
        (long - short) * f64::from(self.device.parameters().clock_mhz) / f64::from(repetitions)
    }
}

pub fn create_launch(
    grid: u32,
    block: u32,
    arguments: impl IntoIterator<Item = Argument>,
) -> Launch {
    create_launch_3d([grid, 1, 1], [block, 1, 1], arguments)
}

pub fn create_launch_3d(
    grid: [u32; 3],
    block: [u32; 3],
    arguments: impl IntoIterator<Item = Argument>,
) -> Launch {
    Launch { arguments: arguments.into_iter().collect(), ..Launch::new(grid, block) }
}

pub fn create_zero_buffer(bytes: u64) -> Argument {
    Buffer::zeroed(bytes as usize).expect("the host can map the buffer").into()
}

pub fn create_u32_argument(value: u32) -> Argument {
    Argument::value(value)
}
