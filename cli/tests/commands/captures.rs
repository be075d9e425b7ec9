//! Launches that are captured from a context, and replayed by the commands.

use std::{fs, path::PathBuf, process::Command};

use serde_json::{Value, json};
use wavetank_emu::{
    ArgumentValue, Context, ContextOptions, Device, DevicePointer, KernelArguments, LaunchConfig,
    LaunchOptions, LaunchResult, Module,
};
use wavetank_oracle::prebuilt::load_opencl;
use wavetank_tools::capture::{CaptureOptions, Capturer};

use crate::{CommandExt, TestDirectory, assert_contains_all, make_cli_command};

const SOURCE: &str = "
#define ID __builtin_amdgcn_workitem_id_x()
typedef struct { global uint *global *rows; global uint *sums; uint count; } Table;
global uint bias = 1;
global uint counts[4];

kernel void sum_rows(Table table) {
  uint sum = bias;
  for (uint row = 0; row < table.count; row++) sum += table.rows[row][ID];
  table.sums[ID] = sum;
}

kernel void copy_at(global uint *values, long offset) { values[ID] = values[offset + ID]; }

kernel void count(global uint *direct, global uint *global *indirect, global uint *result) {
  *direct += 10;
  **indirect += 100;
  *result = counts[0] + 2 * counts[2] + bias;
}
";

/// Prepended to [`SOURCE`], it moves every variable.
const PADDING: &str = "global uint padding[999] = {1};\n";

struct Harness {
    context: Context,
    module: Module,
    capturer: Capturer,
    directory: TestDirectory,
}

impl Harness {
    fn new(device: Device, launches: &str) -> Self {
        let mut context = Context::new(device, ContextOptions::default());
        // The kernels' module is then not at the default address.
        context.load_module(load_opencl("gfx90a", SOURCE)).unwrap();
        let module = context.load_module(load_opencl("gfx90a", SOURCE)).unwrap();
        let (directory, launches) = (TestDirectory::new(), launches.parse().unwrap());
        let options = CaptureOptions { directory: directory.path("out"), launches, source: None };
        Self { context, module, capturer: Capturer::new(options), directory }
    }

    fn with_defaults() -> Self {
        Self::new("mi210".parse().unwrap(), "all")
    }

    fn write_values<T: bytemuck::Pod>(&mut self, pointer: DevicePointer, values: &[T]) {
        let bytes = self.context.get_bytes_mut(pointer, size_of_val(values) as u64).unwrap();
        bytes.copy_from_slice(bytemuck::cast_slice(values));
    }

    fn allocate_values<T: bytemuck::Pod>(&mut self, values: &[T]) -> DevicePointer {
        let pointer = self.context.allocate_memory(size_of_val(values) as u64).unwrap();
        self.write_values(pointer, values);
        pointer
    }

    /// Captures a launch of four work-items, and runs it.
    fn launch_kernel(
        &mut self,
        name: &str,
        arguments: KernelArguments,
    ) -> (Option<PathBuf>, LaunchResult) {
        let function = self.module.get_function(name).unwrap();
        let config = LaunchConfig::new([1, 1, 1], [4, 1, 1]);
        let path =
            self.capturer.capture_launch(&self.context, &function, &config, arguments).unwrap();
        (
            path,
            self.context
                .launch_kernel(&function, &config, arguments, &LaunchOptions::default())
                .unwrap(),
        )
    }

    fn launch_copy(
        &mut self,
        values: DevicePointer,
        offset: i64,
    ) -> (Option<PathBuf>, LaunchResult) {
        let arguments = [values.into(), ArgumentValue::from_value(&offset)];
        self.launch_kernel("copy_at", KernelArguments::Values(&arguments))
    }

    fn make_command(&self, arguments: &str) -> Command {
        let mut command = make_cli_command(arguments);
        command.current_dir(self.directory.path(""));
        command
    }

    /// Replays with `arguments`, and returns buffer `index`.
    fn replay_dwords(&self, arguments: &str, index: usize) -> Vec<u32> {
        self.make_command(&format!("{arguments} --save {index}=saved.bin")).expect_success();
        bytemuck::pod_collect_to_vec(&fs::read(self.directory.path("saved.bin")).unwrap())
    }

    fn count_data_files(&self) -> usize {
        fs::read_dir(self.directory.path("out/data")).unwrap().count()
    }
}

#[test]
fn nested_pointers_and_variables_are_replayed_from_a_moved_directory() {
    let device = Device::from_toml("custom", "base = \"mi210\"\nl2_latency = 333").unwrap();
    let mut harness = Harness::new(device, "1");
    let sums = harness.allocate_values(&[0u32; 4]);
    harness.allocate_values(&[7u32; 1 << 16]);
    let pinned = harness.context.allocate_host_memory(20).unwrap();
    harness.write_values(pinned, &[0u32, 10, 20, 30, 40]);
    let [first, second] = [0; 2].map(|_| harness.allocate_values(&[1u32, 2, 3, 4]));
    let rows = harness.allocate_values(&[first, second, pinned.offset_by(4)]);
    harness.write_values(harness.module.get_global("bias").unwrap().0, &[1000u32]);
    let table = [rows.0, sums.0, 3];
    let (_, result) =
        harness.launch_kernel("sum_rows", KernelArguments::Packed(bytemuck::bytes_of(&table)));

    // The code, the device, `bias`, `rows`, `pinned`, and one file for the two equal rows.
    assert_eq!(harness.count_data_files(), 6);
    fs::rename(harness.directory.path("out"), harness.directory.path("moved")).unwrap();
    for command in
        ["run moved/sum_rows.toml", "check moved/sum_rows.toml", "run moved/sum_rows.toml --warm"]
    {
        assert_eq!(harness.replay_dwords(command, 1), [1012, 1024, 1036, 1048]);
    }
    let report = harness.make_command("run moved/sum_rows.toml --json").expect_json();
    assert_eq!(report["cycles"], result.cycles().unwrap());
    let sweep = harness
        .make_command("sweep moved/sum_rows.toml --blocks 4,2 --json")
        .expect_check_failure();
    let points = &serde_json::from_str::<Value>(&sweep).unwrap()["points"];
    // With blocks of two, the kernel writes half of the sums.
    assert_eq!([0, 1].map(|index| &points[index]["outputs"]["verdict"]), ["same", "differs"]);
}

#[test]
fn allocation_that_only_a_computed_address_reaches_is_saved() {
    let mut harness = Harness::with_defaults();
    let [values, hidden] = [[0u32; 4], [5, 6, 7, 8]].map(|values| harness.allocate_values(&values));
    harness.launch_copy(values, (hidden.0 - values.0) as i64 / 4);
    assert_eq!(harness.replay_dwords("run out/copy_at.toml", 0), [5, 6, 7, 8]);
}

#[test]
fn replay_of_a_faulting_launch_has_the_same_finding() {
    let mut harness = Harness::with_defaults();
    let [values, freed] = [0; 2].map(|_| harness.allocate_values(&[1u32; 4]));
    harness.context.free_memory(freed).unwrap();
    let host_pointer = DevicePointer(0x7f00_0000_0000);
    for (pointer, offset) in
        [(values, 1), (freed, 0), (values, (freed.0 - values.0) as i64 / 4), (host_pointer, 0)]
    {
        let (path, result) = harness.launch_copy(pointer, offset);
        let report = harness.make_command("run --json").arg(path.unwrap()).expect_check_failure();
        assert_eq!(result.findings().len(), 1);
        assert_eq!(
            serde_json::from_str::<Value>(&report).unwrap()["findings"],
            json!(result.findings())
        );
    }
}

#[test]
fn another_build_gets_the_variables_and_pointers_to_them_by_name() {
    let mut harness = Harness::with_defaults();
    let counts = harness.module.get_global("counts").unwrap().0;
    harness.write_values(counts, &[1u32, 0, 2, 0]);
    let (indirect, result) = (harness.allocate_values(&[counts]), harness.allocate_values(&[0u32]));
    let arguments = [counts.offset_by(8), indirect, result].map(Into::into);
    harness.launch_kernel("count", KernelArguments::Values(&arguments));

    let replace_input = |source: &str| {
        harness.directory.write_file("other.hsaco", load_opencl("gfx90a", source));
    };
    replace_input(&format!("{PADDING}{SOURCE}"));
    for command in ["run out/count.toml", "run out/count.toml --source other.hsaco"] {
        assert_eq!(harness.replay_dwords(command, 2), [101 + 2 * 12 + 1]);
        assert_eq!(harness.replay_dwords(command, 0), [12, 0]);
    }
    harness.make_command("compare out/count.toml other.hsaco").expect_success();
    replace_input(&SOURCE.replace("counts[4]", "counts[5]"));
    let message =
        harness.make_command("run out/count.toml --source other.hsaco").expect_exit_code(2);
    assert_contains_all(&message, &["counts has 20 bytes in this build, but 16 were captured"]);
}

#[test]
fn selected_launches_are_saved_and_many_small_buffers_share_a_file() {
    let mut harness = Harness::new("mi210".parse().unwrap(), "2,4");
    let rows: Vec<_> = (0..1000u32).map(|value| harness.allocate_values(&[value; 4])).collect();
    let (rows, sums) = (harness.allocate_values(&rows), harness.allocate_values(&[0u32; 4]));
    let paths = [1, 1000, 3, 4, 5].map(|count| {
        let table = [rows.0, sums.0, count];
        harness
            .launch_kernel(
                "sum_rows",
                KernelArguments::Values(&[ArgumentValue::from_value(&table)]),
            )
            .0
    });
    let get_path = |name| Some(harness.directory.path(name));
    assert_eq!(
        paths,
        [None, get_path("out/sum_rows.2.toml"), None, get_path("out/sum_rows.4.toml"), None]
    );
    // The code and one file of rows, among which `sums` finds its contents both times.
    assert_eq!(harness.count_data_files(), 2);
    let text = fs::read_to_string(harness.directory.path("out/sum_rows.2.toml")).unwrap();
    let line = text.lines().find(|line| line.contains(&format!("{:#x}", sums.0))).unwrap();
    let index = line.rsplit_once("# ").unwrap().1.parse().unwrap();
    assert_eq!(harness.replay_dwords("run out/sum_rows.2.toml", index), [1 + 999 * 1000 / 2; 4]);
}

#[test]
fn malformed_capture_is_rejected_with_its_cause() {
    let mut harness = Harness::with_defaults();
    let values = harness.allocate_values(&[1u32; 4]);
    let text = fs::read_to_string(harness.launch_copy(values, 0).0.unwrap()).unwrap();
    let buffer = text.lines().find(|line| line.contains("\"device\"")).unwrap();
    let address = format!("address = {:#x}", values.0);
    let module_address = format!("module_address = {:#x}", harness.module.address().0);
    for (old, new, expected) in [
        ("bytes = 16, file", "bytes = 17, file", "has 16 bytes, but the buffer at"),
        ("file = \"data/", "file = \"missing/", "cannot read"),
        ("kind = \"device\"", "kind = \"texture\"", "line 18: unknown variant `texture`"),
        ("kind = \"device\"", "kind = \"variable\"", "is outside the module"),
        (&address, "address = 0x7fffffffffffffff", "the capture is malformed"),
        (buffer, &format!("{buffer}\n{buffer}"), "the capture is malformed"),
        (&module_address, "module_address = 0", "is outside the module"),
    ] {
        harness.directory.write_file("out/edited.toml", text.replace(old, new));
        assert_contains_all(
            &harness.make_command("run out/edited.toml").expect_exit_code(2),
            &[expected],
        );
    }
    assert_contains_all(
        &harness.make_command("run spill --source k.hip").expect_exit_code(2),
        &["--source replaces"],
    );
}
