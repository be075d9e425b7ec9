//! Many values that are live across a latency-bound loop, which does not use them.

use super::*;

pub const WORKLOAD: Workload = Workload {
    name: "cold-spill",
    shows: "spills outside a latency-bound loop gain more than they cost",
    own_parameters: &[
        Parameter::number("live", 72, [1, 512], "values that are used only after the loop"),
        Parameter::number("rounds", 32, [1, 256], "loads that the loop waits for"),
    ],
    budget: 64,
    kernel,
    shape: |_, _| Shape { grid: 640, block: 256 },
    buffers: |settings, shape| {
        let item_count = shape.work_item_count();
        let load_count = item_count.saturating_mul(settings.number("rounds") as usize);
        vec![
            BufferPlan::input(load_count.div_ceil(LANES_PER_DWORD)),
            BufferPlan::output(item_count),
        ]
    },
    host,
};

/// Adjacent lanes read the same dword, so that bandwidth does not limit the loop.
const LANES_PER_DWORD: usize = 4;

fn kernel(k: &Kernel, settings: &Settings) {
    let (input, output) = (k.buffer::<u32>("input"), k.buffer::<u32>("output"));
    let (id, size) = (k.global_id(), k.global_size());
    let terms: Vec<_> = (1..=settings.number("live")).map(|i| id + i).collect();
    let sum = k.var(0);
    k.repeat(settings.number("rounds"), |iteration| {
        sum.set(sum.get() + input.at((iteration * size + id) >> LANES_PER_DWORD.ilog2()).load());
    });
    output.at(id).store(terms.into_iter().fold(sum.get(), |checksum, term| checksum ^ term));
}

fn host(settings: &Settings, shape: Shape, inputs: &[&[u32]], output: &mut [u32]) {
    let (live_count, round_count) = (settings.number("live"), settings.number("rounds") as usize);
    for (id, output) in output.iter_mut().enumerate() {
        let indices = (id..).step_by(shape.work_item_count()).take(round_count);
        let sum =
            indices.map(|index| inputs[0][index / LANES_PER_DWORD]).fold(0, u32::wrapping_add);
        *output = (1..=live_count).fold(sum, |checksum, i| checksum ^ (id as u32 + i));
    }
}
