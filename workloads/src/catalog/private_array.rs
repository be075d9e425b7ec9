//! An array that is indexed at run time lives in scratch, however many VGPRs are free.

use super::*;

pub const WORKLOAD: Workload = Workload {
    name: "private-array",
    shows: "scratch traffic with no spill at all; uniform against divergent indices",
    own_parameters: &[
        Parameter::from_choices(
            "length",
            Setting::Number(16),
            listed![1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024],
            "dwords in each work-item's array",
        ),
        Parameter::number("reads", 16, [1, 1024], "elements that each work-item reads"),
        Parameter::from_choices(
            "index",
            Setting::Word("uniform"),
            listed![Word: "uniform", "divergent"],
            "whether a wave's lanes read the same element",
        ),
    ],
    budget: MAX_BUDGET,
    kernel,
    shape: |_, _| Shape { grid: 128, block: 256 },
    buffers: |_, shape| per_work_item(1, shape),
    host,
};

fn kernel(k: &Kernel, settings: &Settings) {
    let (input, output) = (k.buffer::<u32>("input"), k.buffer::<u32>("output"));
    let length = settings.number("length");
    let (id, array) = (k.global_id(), k.private::<u32>(length));
    let seed = input.at(id).load();
    k.repeat(length, |i| array.at(i).store(seed ^ i));

    let start = if settings.has_word("index", "divergent") { id } else { k.constant(0) };
    let hash = k.var(0);
    k.repeat(settings.number("reads"), |i| {
        hash.set(hash.get() * 31 + array.at((start + i) & (length - 1)).load());
    });
    output.at(id).store(hash.get());
}

fn host(settings: &Settings, _: Shape, inputs: &[&[u32]], output: &mut [u32]) {
    let (length, reads) = (settings.number("length"), settings.number("reads"));
    let divergent = settings.has_word("index", "divergent");
    for ((id, output), seed) in (0..).zip(output).zip(inputs[0]) {
        let start = if divergent { id } else { 0 };
        let elements = (start % length..length)
            .chain((0..length).cycle())
            .take(reads as usize)
            .map(|i| seed ^ i);
        *output = elements.fold(0u32, |hash, element| hash.wrapping_mul(31).wrapping_add(element));
    }
}
