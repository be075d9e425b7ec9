//! Many running products, which each loop iteration multiplies by a new input.

use super::*;

pub const WORKLOAD: Workload = Workload {
    name: "spill",
    shows: "live values against a VGPR budget: occupancy gained, traffic paid",
    own_parameters: &[
        Parameter::number("live", 72, [1, 512], "values that the loop keeps alive"),
        Parameter::number("rounds", 4, [1, 256], "times that the loop updates each value"),
    ],
    budget: 64,
    kernel,
    shape: |_, _| Shape { grid: 640, block: 256 },
    buffers: |settings, shape| per_work_item(settings.number("rounds"), shape),
    host,
};

fn kernel(k: &Kernel, settings: &Settings) {
    let (input, output) = (k.buffer::<u32>("input"), k.buffer::<u32>("output"));
    let (id, size) = (k.global_id(), k.global_size());
    let products: Vec<_> = (0..settings.number("live")).map(|i| k.var(id + i)).collect();
    k.repeat(settings.number("rounds"), |iteration| {
        let factor = input.at(iteration * size + id).load() | 1;
        for product in &products {
            product.set(product.get() * factor);
        }
    });
    output
        .at(id)
        .store(products.iter().fold(k.constant(0), |checksum, product| checksum ^ product.get()));
}

fn host(settings: &Settings, shape: Shape, inputs: &[&[u32]], output: &mut [u32]) {
    let live_count = settings.number("live");
    run_vectorized(
        #[inline(always)]
        || {
            output.fill(1);
            for iteration in inputs[0].chunks(shape.work_item_count()) {
                for (product, factor) in output.iter_mut().zip(iteration) {
                    *product = product.wrapping_mul(factor | 1);
                }
            }
            for (id, output) in (0u32..).zip(output) {
                let (factor, mut checksum) = (*output, 0);
                for i in 0..live_count {
                    checksum ^= (id + i).wrapping_mul(factor);
                }
                *output = checksum;
            }
        },
    );
}
