//! A workgroup fills a table in LDS and reads it back from the other end, with few registers.

use super::*;

pub const WORKLOAD: Workload = Workload {
    name: "lds-limit",
    shows: "LDS, not registers, decides occupancy",
    own_parameters: &[Parameter::number(
        "lds",
        20480,
        [4, 65536],
        "bytes of LDS for each workgroup, in whole dwords",
    )],
    budget: MAX_BUDGET,
    kernel,
    shape: |_, _| Shape { grid: 256, block: 256 },
    buffers: |_, shape| per_work_item(1, shape),
    host,
};

fn get_table_length(settings: &Settings) -> u32 {
    settings.number("lds").div_ceil(4)
}

fn kernel<'k>(k: &'k Kernel, settings: &Settings) {
    let (input, output) = (k.buffer::<u32>("input"), k.buffer::<u32>("output"));
    let (id, block, length) = (k.global_id(), k.group_size(), get_table_length(settings));
    let (table, seed, sum) = (k.shared::<u32>(length), input.at(id).load(), k.var(0));
    let for_each_assigned_entry = |visit: &dyn Fn(Value<'k, u32>)| {
        let entry = k.var(k.local_id());
        k.repeat_while(
            || entry.get().less_than(length),
            || {
                visit(entry.get());
                entry.set(entry.get() + block);
            },
        );
    };
    for_each_assigned_entry(&|entry| table.at(entry).store(seed ^ entry));
    k.barrier();
    for_each_assigned_entry(&|entry| {
        sum.set(sum.get() + table.at(k.constant(length - 1) - entry).load())
    });
    output.at(id).store(sum.get());
}

fn host(settings: &Settings, shape: Shape, inputs: &[&[u32]], output: &mut [u32]) {
    let block = shape.block as usize;
    for (sums, seeds) in output.chunks_mut(block).zip(inputs[0].chunks(block)) {
        let table: Vec<_> = (0..get_table_length(settings))
            .zip(seeds.iter().cycle())
            .map(|(entry, seed)| seed ^ entry)
            .collect();
        for (item, sum) in sums.iter_mut().enumerate() {
            *sum = table.iter().rev().skip(item).step_by(block).copied().fold(0, u32::wrapping_add);
        }
    }
}
