//! `C = A B` in single precision, staged through LDS. Each work-item keeps a square tile of `C` in
//! registers, so a tile of side t does t² multiplies for every 2t reads of LDS.

use super::*;

pub const WORKLOAD: Workload = Workload {
    name: "matmul",
    shows: "a tile-size trade between reuse, occupancy and spills",
    own_parameters: &[
        Parameter::from_choices(
            "tile",
            Setting::Number(4),
            listed![1, 2, 4, 8, 16],
            "side of each work-item's square of the result",
        ),
        Parameter::from_choices(
            "size",
            Setting::Number(512),
            listed![256, 512, 1024, 2048],
            "rows and columns of the result",
        ),
        Parameter::from_choices(
            "depth",
            Setting::Number(64),
            listed![16, 32, 64, 128, 256, 512, 1024],
            "products in each element's sum",
        ),
    ],
    budget: MAX_BUDGET,
    kernel,
    shape: |settings, _| Shape {
        grid: Dimensions::from_settings(settings).count_patches_per_row().pow(2),
        block: GROUP_SIDE * GROUP_SIDE,
    },
    buffers: plan_buffers,
    host,
};

/// The work-items along each side of a workgroup, and the depth that it stages at a time.
const GROUP_SIDE: u32 = 16;

/// Workgroups cover `C` in row-major order, and each computes one square patch.
#[derive(Clone, Copy)]
struct Dimensions {
    tile: u32,
    columns: u32,
    depth: u32,
}

impl Dimensions {
    fn from_settings(settings: &Settings) -> Self {
        let [tile, columns, depth] = ["tile", "size", "depth"].map(|name| settings.number(name));
        Self { tile, columns, depth }
    }

    /// The side of a workgroup's patch.
    fn get_patch_size(self) -> u32 {
        GROUP_SIDE * self.tile
    }

    fn count_patches_per_row(self) -> u32 {
        self.columns / self.get_patch_size()
    }
}

fn plan_buffers(settings: &Settings, shape: Shape) -> Vec<BufferPlan> {
    let dimensions = Dimensions::from_settings(settings);
    let rows = shape.grid.div_ceil(dimensions.count_patches_per_row()) as usize
        * dimensions.get_patch_size() as usize;
    let (columns, depth) = (dimensions.columns as usize, dimensions.depth as usize);
    let plans = [
        BufferPlan::input(rows * depth),
        BufferPlan::input(depth * columns),
        BufferPlan::output(rows * columns),
    ];
    plans.map(BufferPlan::with_floats).into()
}

fn kernel(k: &Kernel, settings: &Settings) {
    let dimensions @ Dimensions { tile, columns, depth } = Dimensions::from_settings(settings);
    let (patch_size, patches_per_row) =
        (dimensions.get_patch_size(), dimensions.count_patches_per_row());
    k.require_block(GROUP_SIDE * GROUP_SIDE);
    let [a, b, c] = ["a", "b", "c"].map(|name| k.buffer::<f32>(name));
    let (staged_a, staged_b) =
        (k.shared::<f32>(patch_size * GROUP_SIDE), k.shared::<f32>(GROUP_SIDE * patch_size));

    // A tile's rows and columns have a stride of `GROUP_SIDE`, so adjacent lanes read adjacent
    // dwords.
    let (x, y) = (k.local_id() & (GROUP_SIDE - 1), k.local_id() >> GROUP_SIDE.ilog2());
    let row = (k.group_id() >> patches_per_row.ilog2()) * patch_size + y;
    let column = (k.group_id() & (patches_per_row - 1)) * patch_size + x;
    let sums: Vec<Var<f32>> = (0..tile * tile).map(|_| k.var(0.0)).collect();

    k.repeat(depth / GROUP_SIDE, |stage| {
        let (from_a, from_b) = (
            a.at(row * depth + stage * GROUP_SIDE + x),
            b.at((stage * GROUP_SIDE + y) * columns + column),
        );
        let loaded: Vec<_> = (0..tile)
            .map(|i| {
                (from_a.plus(i * GROUP_SIDE * depth).load(), from_b.plus(i * GROUP_SIDE).load())
            })
            .collect();
        let (to_a, to_b) = (staged_a.at(k.local_id()), staged_b.at(y * patch_size + x));
        for (i, (a_value, b_value)) in (0..).zip(loaded) {
            to_a.plus(i * GROUP_SIDE * GROUP_SIDE).store(a_value);
            to_b.plus(i * GROUP_SIDE).store(b_value);
        }
        k.barrier();
        let row_start = y * GROUP_SIDE;
        k.repeat(GROUP_SIDE, |step| {
            let (left, right) = (staged_a.at(row_start + step), staged_b.at(step * patch_size + x));
            let lefts: Vec<_> =
                (0..tile).map(|i| left.plus(i * GROUP_SIDE * GROUP_SIDE).load()).collect();
            let rights: Vec<_> = (0..tile).map(|j| right.plus(j * GROUP_SIDE).load()).collect();
            for (left, sums) in lefts.iter().zip(sums.chunks(tile as usize)) {
                for (&right, sum) in rights.iter().zip(sums) {
                    sum.set(left.mul_add(right, sum.get()));
                }
            }
        });
        k.barrier();
    });
    for (i, sums) in (0..).zip(sums.chunks(tile as usize)) {
        let first = c.at((row + i * GROUP_SIDE) * columns + column);
        (0..).zip(sums).for_each(|(j, sum)| first.plus(j * GROUP_SIDE).store(sum.get()));
    }
}

fn host(settings: &Settings, shape: Shape, inputs: &[&[u32]], c: &mut [u32]) {
    let dimensions = Dimensions::from_settings(settings);
    let [patch_size, patches_per_row, columns, depth] = [
        dimensions.get_patch_size(),
        dimensions.count_patches_per_row(),
        dimensions.columns,
        dimensions.depth,
    ]
    .map(|size| size as usize);
    for (row, (c, a)) in c.chunks_mut(columns).zip(inputs[0].chunks(depth)).enumerate() {
        let patches = patches_per_row.min(shape.grid as usize - row / patch_size * patches_per_row);
        let sums = &mut c[..patches * patch_size];
        sums.fill(0);
        run_vectorized(
            #[inline(always)]
            || {
                for (&left, b) in a.iter().zip(inputs[1].chunks(columns)) {
                    for (sum, &right) in sums.iter_mut().zip(b) {
                        *sum = f32::from_bits(left)
                            .mul_add(f32::from_bits(right), f32::from_bits(*sum))
                            .to_bits();
                    }
                }
            },
        );
    }
}
