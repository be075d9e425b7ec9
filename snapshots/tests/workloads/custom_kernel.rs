//! How to snapshot a kernel with the emulator alone. `docs/snapshots.md` shows the rest of this file.

use wavetank_emu::{Buffer, Launch, Mode, Options};
use wavetank_isa::object::CodeObject;

#[test]
fn one_wave_sums_into_one_float() -> Result<(), Box<dyn std::error::Error>> {
    let file = std::fs::read("../examples/sum.hsaco")?;
    let object = CodeObject::parse(&file)?;

    let mut launch = Launch::new([1, 1, 1], [64, 1, 1]);
    launch.arguments.push(Buffer::of(&[1.5f32; 64])?.into());
    launch.arguments.push(Buffer::of(&[0f32])?.into());
    let options = Options { mode: Mode::Fast, ..Options::default() };
    let report = wavetank_emu::run(&object, &object.kernels()[0], &mut launch, &options)?;

    assert_eq!(launch.buffer(1).unwrap().values::<f32>(), [96.0]);
    insta::assert_snapshot!(format!(
        "waves per SIMD  {}\nspill bytes     {}\nCAS failures    {}",
        report.occupancy.limit.waves_per_simd,
        report.scratch.spill_store_bytes,
        report.cas.failures,
    ));
    Ok(())
}
