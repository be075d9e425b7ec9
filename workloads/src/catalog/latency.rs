//! A wave repeatedly loads, waits and computes. Only other waves can hide the latency.

use super::*;

pub const WORKLOAD: Workload = Workload {
    name: "latency",
    shows: "resident waves hide memory latency, until they need not",
    own_parameters: &[
        Parameter::number(
            "waves",
            2,
            [1, 16],
            "the most waves on a SIMD, enforced with unused LDS",
        ),
        Parameter::number("loads", 4, [1, 64], "loads that each wave waits for, one after another"),
        Parameter::number("work", 64, [1, 1024], "vector instructions after each load"),
    ],
    budget: MAX_BUDGET,
    kernel,
    // One wave per SIMD of a unit, so that its workgroup count equals the waves per SIMD.
    shape: |_, machine| Shape { grid: 640, block: machine.simds_per_unit() * machine.lane_count() },
    buffers: |settings, shape| per_work_item(settings.number("loads"), shape),
    host,
};

/// Adjacent lanes read the same dword, so the loads have full latency but use little bandwidth.
const LANES_PER_ADDRESS: u32 = 64;

fn kernel(k: &Kernel, settings: &Settings) {
    let (wave_count, target) = (settings.number("waves"), k.machine().target());
    if wave_count < target.wave_slot_count() {
        let lds_padding_bytes = k.machine().lds_bytes_per_unit() / (wave_count + 1) + 4;
        k.shared::<u32>(lds_padding_bytes.min(target.max_lds_bytes_per_workgroup()) / 4);
    }
    let (input, output) = (k.buffer::<u32>("input"), k.buffer::<u32>("output"));
    let (id, stride_bytes) = (k.global_id(), k.global_size() << 2);
    let (offset, state) = (k.var((id & !(LANES_PER_ADDRESS - 1)) << 2), k.var(id));
    k.repeat(settings.number("loads"), |_| {
        let loaded = input.at_byte_offset(offset.get()).load();
        for step in 0..settings.number("work") {
            state.set(if step % 2 == 0 { state.get() + loaded } else { state.get() ^ id });
        }
        // At the top of the loop, this would make a wave queue for the ALU again before it can load.
        offset.set(offset.get() + stride_bytes);
    });
    output.at(id).store(state.get());
}

fn host(settings: &Settings, shape: Shape, inputs: &[&[u32]], output: &mut [u32]) {
    const CHUNK_ITEM_COUNT: usize = 256;
    let alu_count = settings.number("work");
    for (first, states) in (0..).step_by(CHUNK_ITEM_COUNT).zip(output.chunks_mut(CHUNK_ITEM_COUNT))
    {
        let (ids, mut loaded) =
            (first as u32..(first + CHUNK_ITEM_COUNT) as u32, [0; CHUNK_ITEM_COUNT]);
        run_vectorized(
            #[inline(always)]
            || {
                states.iter_mut().zip(ids.clone()).for_each(|(state, id)| *state = id);
                for iteration in inputs[0].chunks(shape.work_item_count()) {
                    let leaders = iteration[first..].iter().step_by(LANES_PER_ADDRESS as usize);
                    loaded
                        .chunks_mut(LANES_PER_ADDRESS as usize)
                        .zip(leaders)
                        .for_each(|(lanes, &value)| lanes.fill(value));
                    for step in 0..alu_count {
                        for ((state, loaded), id) in states.iter_mut().zip(&loaded).zip(ids.clone())
                        {
                            *state = if step % 2 == 0 {
                                state.wrapping_add(*loaded)
                            } else {
                                *state ^ id
                            };
                        }
                    }
                }
            },
        );
    }
}
