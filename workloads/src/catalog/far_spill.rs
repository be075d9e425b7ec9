//! A large private array moves the spill slots up to the limit of the 12-bit offset, and beyond it.

use super::*;

pub const WORKLOAD: Workload = Workload {
    name: "far-spill",
    shows: "spills on both sides of the 12-bit offset",
    own_parameters: &[
        Parameter::number(
            "array",
            1022,
            [1, 4096],
            "dwords of private array below the spill slots",
        ),
        Parameter::number("live", 10, [1, 64], "dwords that are kept alive beside the array"),
        Parameter::from_choices(
            "width",
            Setting::Number(1),
            listed![1, 2],
            "dwords that are spilled together",
        ),
        Parameter::flag("scale", true, "scale soffset by the wave size; false is the old LLVM bug"),
        Parameter::flag(
            "free-sgpr",
            true,
            "put soffset in a free SGPR, or else raise and restore it",
        ),
    ],
    budget: MIN_BUDGET,
    kernel,
    shape: |_, _| Shape { grid: 2, block: 256 },
    buffers: |settings, shape| per_work_item(count_live_dwords(settings), shape),
    host,
};

fn count_live_dwords(settings: &Settings) -> u32 {
    settings.number("live").next_multiple_of(settings.number("width"))
}

fn kernel(k: &Kernel, settings: &Settings) {
    let lowering =
        FarSpills { scaled: settings.flag("scale"), free_sgpr: settings.flag("free-sgpr") };
    if lowering != FarSpills::default() && !k.machine().has_scratch_buffer() {
        k.record_error(Error::Invalid(format!(
            "{} spills with scratch_* instructions, which have no soffset: scale and free-sgpr can \
             be false only on a target with buffer spills, such as gfx900, gfx90a or gfx1030",
            k.machine().target()
        )));
    }
    k.lower_far_spills(lowering);

    let (length, live) = (settings.number("array"), count_live_dwords(settings));
    let (input, output) = (k.buffer::<u32>("input"), k.buffer::<u32>("output"));
    let (id, array) = (k.global_id(), k.private::<u32>(length));
    k.repeat(length, |i| array.at(i).store(id + i));

    let values: Vec<Value<u32>> = if settings.number("width") == 1 {
        let first_input = input.at(id * live);
        (0..live).map(|i| first_input.plus(i).load()).collect()
    } else {
        let first_input = input.as_pairs().at(id * (live / 2));
        (0..live / 2).flat_map(|i| first_input.plus(i).load().halves()).collect()
    };
    let hash = k.var(0);
    k.repeat(length, |i| hash.set(hash.get() * 31 + array.at(i).load()));
    output.at(id).store(values.into_iter().fold(hash.get(), |hash, value| hash * 31 + value));
}

fn host(settings: &Settings, _: Shape, inputs: &[&[u32]], output: &mut [u32]) {
    let values = inputs[0].chunks(count_live_dwords(settings) as usize);
    for ((id, output), values) in (0..).zip(output).zip(values) {
        let elements = (id..id + settings.number("array")).chain(values.iter().copied());
        *output = elements.fold(0u32, |hash, value| hash.wrapping_mul(31).wrapping_add(value));
    }
}
