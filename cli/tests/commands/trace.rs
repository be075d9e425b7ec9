//! `run --trace`, read back by the field numbers of Perfetto's `perfetto_trace.proto`.

use std::{collections::BTreeMap, fs};

use serde_json::Value;

use crate::{CommandExt, TestDirectory, assert_contains_all, make_cli_command};

fn read_varint(bytes: &mut &[u8]) -> u64 {
    let (encoded, rest) = bytes.split_at(bytes.iter().position(|&byte| byte < 0x80).unwrap() + 1);
    *bytes = rest;
    encoded.iter().rfold(0, |value, byte| value << 7 | u64::from(byte & 0x7f))
}

/// Each field's number, with its value, or its length and bytes.
fn iter_fields(mut bytes: &[u8]) -> impl Iterator<Item = (u64, (u64, &[u8]))> {
    std::iter::from_fn(move || {
        let (key, value) =
            (!bytes.is_empty()).then(|| (read_varint(&mut bytes), read_varint(&mut bytes)))?;
        let length = if key & 7 == 2 { value as usize } else { 0 };
        Some((key >> 3, (value, bytes.split_off(..length).unwrap())))
    })
}

#[derive(Default)]
struct Track {
    name: String,
    last_timestamp: u64,
    open_slices: Vec<(String, u64)>,
    wave_count: u64,
}

/// Returns the report, the tracks, and the total duration of the slices inside waves by name.
fn run_with_trace(launch: &str) -> (Value, Vec<Track>, BTreeMap<String, u64>) {
    let directory = TestDirectory::new();
    let run = make_cli_command(&format!("run {launch} --json --trace"))
        .arg(directory.path("t"))
        .expect_json();
    let (mut tracks, mut durations) = (BTreeMap::new(), BTreeMap::new());
    let text = |(_, bytes): (u64, &[u8])| String::from_utf8(bytes.into()).unwrap();
    for (_, (_, packet)) in iter_fields(&fs::read(directory.path("t")).unwrap()) {
        let packet: BTreeMap<_, _> = iter_fields(packet).collect();
        if let Some((_, track)) = packet.get(&60) {
            let track: BTreeMap<_, _> = iter_fields(track).collect();
            tracks.insert(track[&1].0, Track { name: text(track[&2]), ..Track::default() });
            continue;
        }
        let (time, event) = (packet[&8].0, iter_fields(packet[&11].1).collect::<BTreeMap<_, _>>());
        let track = tracks.get_mut(&event[&11].0).unwrap();
        assert!(std::mem::replace(&mut track.last_timestamp, time) <= time, "slices overlap");
        if event[&9].0 == 1 {
            track.open_slices.push((text(event[&23]), time));
            continue;
        }
        let (name, start) = track.open_slices.pop().unwrap();
        match track.open_slices.len() {
            0 => track.wave_count += 1,
            _ => *durations.entry(name).or_default() += time - start,
        }
    }
    assert!(tracks.values().all(|track| track.open_slices.is_empty()));
    (run, tracks.into_values().collect(), durations)
}

#[test]
fn slice_durations_sum_to_the_reported_stall_cycles() {
    for launch in
        ["spill --grid 6", "lds-limit --grid 70 --set lds=2048", "cas --grid 2 --target gfx1201"]
    {
        let (run, tracks, durations) = run_with_trace(&format!("{launch} --trace-units all"));
        for (cause, cycles) in run["timing"]["causes"].as_object().unwrap() {
            assert_eq!(*cycles, durations.get(cause).copied().unwrap_or(0), "{launch}: {cause}");
        }
        assert_eq!(
            run["launch"]["waves"],
            tracks.iter().map(|track| track.wave_count).sum::<u64>()
        );
    }
}

#[test]
fn selected_units_reuse_their_tracks() {
    let (_, tracks, _) =
        run_with_trace("latency --set waves=1 --set work=1 --grid 192 --trace-units 2-3,5");
    let names: Vec<_> = tracks[1..].iter().map(|track| track.name.clone()).collect();
    let slots = |unit| (0..4).map(move |simd| format!("CU 00{unit} SIMD {simd} slot 00"));
    assert_eq!(names, [2, 3, 5].into_iter().flat_map(slots).collect::<Vec<_>>());
    assert!(tracks[1..].iter().all(|track| track.wave_count > 1));
}

#[test]
fn invalid_trace_options_are_rejected_and_leave_no_file() {
    let directory = TestDirectory::new();
    for (options, cause) in [
        ("--trace t --mode fast", "needs a mode that has time"),
        ("--trace t --device mi210 --trace-units 104", "numbered 0 to 103"),
        ("--trace t --trace-units 3-1", "rising ranges"),
        ("--trace missing/t", "cannot write missing/t"),
        ("--trace t --block 2048", "2048"),
        ("--trace t --html t", "the same file"),
    ] {
        let mut run = make_cli_command(&format!("run spill {options}"));
        assert_contains_all(&run.current_dir(directory.path("")).expect_exit_code(2), &[cause]);
    }
    assert_eq!(fs::read_dir(directory.path("")).unwrap().count(), 0);
}

#[test]
#[cfg(target_os = "linux")]
fn full_disk_is_an_error_and_does_not_hang() {
    let message = make_cli_command("run spill --grid 32 --trace-units all --trace /dev/full")
        .expect_exit_code(2);
    assert_contains_all(&message, &["cannot write /dev/full"]);
}

#[test]
#[cfg(target_os = "linux")]
fn killed_run_leaves_no_file() {
    let directory = TestDirectory::new();
    let canonical_path = directory.path("").canonicalize().unwrap();
    let mut run = make_cli_command("run spill --grid 20000 --trace-units all --trace t");
    let mut run = run.current_dir(&canonical_path).spawn().unwrap();
    let open_files = format!("/proc/{}/fd", run.id());
    let is_trace = |file: fs::DirEntry| {
        fs::read_link(file.path()).is_ok_and(|path| path.starts_with(&canonical_path))
            && fs::metadata(file.path()).is_ok_and(|metadata| metadata.len() > 0)
    };
    while !fs::read_dir(&open_files).unwrap().flatten().any(is_trace) {
        assert_eq!(run.try_wait().unwrap(), None, "it ended before it wrote a trace");
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    run.kill().unwrap();
    run.wait().unwrap();
    assert_eq!(fs::read_dir(canonical_path).unwrap().count(), 0);
}
