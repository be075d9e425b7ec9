//! Each work-item adds its input to a counter that it shares with adjacent work-items.

use super::*;

pub const WORKLOAD: Workload = Workload {
    name: "cas",
    shows: "a flat_atomic_cmpswap loop against a native atomic, as contention grows",
    own_parameters: &[
        Parameter::from_choices(
            "contention",
            Setting::Number(64),
            listed![1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024],
            "work-items that share a counter",
        ),
        Parameter::from_choices(
            "atomic",
            Setting::Word("loop"),
            listed![Word: "loop", "counted", "native"],
            "a CAS loop, one that stores its attempts, or global_atomic_add",
        ),
    ],
    budget: MAX_BUDGET,
    kernel,
    shape: |_, _| Shape { grid: 16, block: 256 },
    buffers: |settings, shape| {
        let counters = shape.work_item_count().div_ceil(settings.number("contention") as usize);
        let mut plans = vec![BufferPlan::input(shape.work_item_count())];
        if settings.has_word("atomic", "counted") {
            plans.push(BufferPlan::output(shape.work_item_count()));
        }
        plans.push(BufferPlan::output(counters));
        plans
    },
    host,
};

fn kernel(k: &Kernel, settings: &Settings) {
    let input = k.buffer::<u32>("input");
    let attempts = settings.has_word("atomic", "counted").then(|| k.buffer::<u32>("attempts"));
    let counters = k.buffer::<u32>("counters");
    let id = k.global_id();
    let amount = input.at(id).load();
    let counter = counters.at(id >> settings.number("contention").ilog2());
    if settings.has_word("atomic", "native") {
        counter.atomic_add(amount);
    } else if let Some(attempts) = attempts {
        let attempt_count = k.var(0);
        counter.atomic_update(|total| {
            attempt_count.set(attempt_count.get() + 1);
            total + amount
        });
        attempts.at(id).store(attempt_count.get());
    } else {
        counter.atomic_update(|total| total + amount);
    }
}

fn host(settings: &Settings, _: Shape, inputs: &[&[u32]], counters: &mut [u32]) {
    let groups = inputs[0].chunks(settings.number("contention") as usize);
    for (counter, amounts) in counters.iter_mut().zip(groups) {
        *counter = amounts.iter().copied().fold(*counter, u32::wrapping_add);
    }
}
