//! Chooses a product's kernel, and how many blocks share the depth of each tile.
//!
//! A large tile loads least for each multiply-add, and a small one leaves no multiprocessor idle. A rough count of the
//! busiest multiprocessor's cycles decides between them.

use std::slice;

use tensorlet::DType;

use crate::backend::Preference;
use crate::launch::{Launch, Module, module};
use crate::workspace::MAX_BLOCKS;
use crate::{Cuda, TensorCores};

static PLAIN_MODULE: Module = module!("gemm");
static GATHERING_MODULE: Module = module!("tensor_gather");
static PIPELINED_INT8: Module = module!("tensor_i8");
static PIPELINED_HALF: Module = module!("tensor_f16");
static PIPELINED_SINGLE: Module = module!("pipelined_f32");

/// The neighbouring columns that a thread finishes.
pub(super) const THREAD_COLUMNS: u32 = 8;

/// What a multiprocessor gets from the second cache in a cycle.
const BYTES_PER_CYCLE: u64 = 32;
/// The rows times columns times bytes of depth that its tensor cores multiply in a cycle.
const PRODUCTS_PER_CYCLE: u64 = 2048;
/// The same without them, for `f32`. Its loads from shared memory take a fifth of the turns.
const SINGLE_PRODUCTS_PER_CYCLE: u64 = 400;
/// For the barrier and the addresses of a step.
const STEP_CYCLES: u64 = 80;
/// The sums that it finishes in a cycle, and the cycles that a block takes to set up.
const SUMS_PER_CYCLE: u64 = 6;
const SETUP_CYCLES: u64 = 400;
/// The wait for a block's first step.
const LATENCY_CYCLES: u64 = 600;
/// For the fences and the ticket of a split tile.
const JOIN_CYCLES: u64 = 1200;
const MOST_SPLITS: u32 = 16;

/// A kernel for each type, and the shape of their work.
pub(super) struct Tile {
    /// For int8, `f16` and `f32`, as far as it has them; or just one, for `f32`.
    kernels: &'static [(&'static Module, &'static str)],
    pub(super) rows: u32,
    pub(super) columns: u32,
    /// The bytes of depth in a stage.
    step: u32,
    stages: u32,
    threads: u32,
    /// Shared memory before the stages.
    header_bytes: u32,
    /// The blocks that a multiprocessor holds at once, as the launch bounds have it.
    resident: u64,
    /// For a step whose operands have arrived.
    step_cycles: u64,
}

impl Tile {
    /// A block has only the stages that its steps use, so that more blocks of a shallow product fit on a multiprocessor.
    fn shared_bytes(&self, steps: u32) -> u32 {
        let Self { rows, columns, step, stages, header_bytes, .. } = *self;
        (header_bytes + stages.min(steps) * (rows + columns) * step).max(staged_bytes(rows, columns))
    }
}

/// `kernels/tensor_pipeline.cuh` lists the same numbers.
macro_rules! pipelined {
    ($name:literal, $rows:literal, $columns:literal, $step:literal, $stages:literal, $resident:literal) => {
        Tile {
            kernels: &[(&PIPELINED_INT8, concat!($name, "_i8")), (&PIPELINED_HALF, concat!($name, "_f16"))],
            rows: $rows,
            columns: $columns,
            step: $step,
            stages: $stages,
            threads: if $rows * $columns > 128 * 128 { 256 } else { 128 },
            header_bytes: 0,
            resident: $resident,
            step_cycles: STEP_CYCLES + $rows * $columns * $step / PRODUCTS_PER_CYCLE,
        }
    };
}

static PIPELINED: [Tile; 7] = [
    pipelined!("mma_128x256", 128, 256, 128, 3, 1),
    pipelined!("mma_128x128", 128, 128, 64, 4, 2),
    pipelined!("mma_128x64", 128, 64, 64, 4, 3),
    pipelined!("mma_128x32", 128, 32, 64, 4, 3),
    pipelined!("mma_64x64", 64, 64, 128, 3, 3),
    pipelined!("mma_64x32", 64, 32, 128, 4, 3),
    pipelined!("mma_32x32", 32, 32, 128, 4, 3),
];

/// `kernels/pipelined_f32.cu` lists the same numbers.
const fn single(kernels: &'static [(&'static Module, &'static str)], rows: u32, columns: u32) -> Tile {
    let step_cycles = STEP_CYCLES + (rows * columns * 64) as u64 / SINGLE_PRODUCTS_PER_CYCLE;
    Tile {
        kernels,
        rows,
        columns,
        step: 64,
        stages: 4,
        threads: 128,
        header_bytes: 0,
        resident: 3,
        step_cycles,
    }
}

static PIPELINED_F32: [Tile; 3] = [
    single(&[(&PIPELINED_SINGLE, "fma_128x64_f32")], 128, 64),
    single(&[(&PIPELINED_SINGLE, "fma_128x32_f32")], 128, 32),
    single(&[(&PIPELINED_SINGLE, "fma_64x32_f32")], 64, 32),
];

static ROW_MAJOR: [Tile; 2] = [
    pipelined!("mma_row_major_128x256", 128, 256, 128, 3, 1),
    pipelined!("mma_row_major_128x128", 128, 128, 64, 4, 2),
];

static ROW_MAJOR_F32: [Tile; 2] = [
    single(&[(&PIPELINED_SINGLE, "fma_row_major_128x64_f32")], 128, 64),
    single(&[(&PIPELINED_SINGLE, "fma_row_major_64x32_f32")], 64, 32),
];

static GATHERING: Tile = Tile {
    kernels: &[(&GATHERING_MODULE, "mma_gather_i8"), (&GATHERING_MODULE, "mma_gather_f16")],
    rows: 64,
    columns: 64,
    step: 128,
    stages: 3,
    threads: 128,
    header_bytes: 2 * 64 * 16,
    resident: 3,
    step_cycles: 2000,
};

static PLAIN: Tile = Tile {
    kernels: &[(&PLAIN_MODULE, "gemm_i8"), (&PLAIN_MODULE, "gemm_f16"), (&PLAIN_MODULE, "gemm_f32")],
    stages: 2,
    threads: 256,
    resident: 2,
    ..GATHERING
};

/// How a product's operands lie, which says what kernels can read them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Feeding {
    /// Each row of `b` is whole chunks of depth, and `a` moves at least four bytes at a time.
    Pipelined,
    /// Both are plain matrices of whole chunks, and the rows of `b` are depths.
    RowMajor,
    Gathered,
}

/// The counts of a product that has outputs, each of which is below `2^31`.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub(super) batches: u32,
    pub(super) rows: u32,
    pub(super) columns: u32,
    pub(super) depth_bytes: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Tiling {
    pub(super) tile: &'static Tile,
    tiles: u32,
    /// Each has at least one step.
    pub(super) splits: u32,
    pub(super) steps_per_split: u32,
}

impl Tiling {
    fn new(tile: &'static Tile, shape: Shape, most_splits: u32) -> Self {
        let steps = shape.depth_bytes.div_ceil(tile.step).max(1);
        let steps_per_split = steps.div_ceil(most_splits);
        let tiles = shape.batches * shape.rows.div_ceil(tile.rows) * shape.columns.div_ceil(tile.columns);
        Self { tile, tiles, splits: steps.div_ceil(steps_per_split), steps_per_split }
    }

    fn blocks(self) -> u64 {
        u64::from(self.tiles) * u64::from(self.splits)
    }

    fn sums(self) -> u64 {
        (self.tile.rows * self.tile.columns).into()
    }

    fn cycles(self, shape: Shape, multiprocessors: u32) -> u64 {
        let Self { tile, splits, steps_per_split, .. } = self;
        // What lies beyond the product is multiplied, but neither loaded nor finished.
        let [rows, columns] = [tile.rows.min(shape.rows), tile.columns.min(shape.columns)].map(u64::from);
        let depth = u64::from((steps_per_split * tile.step).min(shape.depth_bytes));
        let looping =
            ((rows + columns) * depth / BYTES_PER_CYCLE).max(u64::from(steps_per_split) * tile.step_cycles);
        let sums = rows * columns.next_power_of_two();
        let ends = SETUP_CYCLES + sums / SUMS_PER_CYCLE;
        let turns = self.blocks().div_ceil(multiprocessors.into());
        // A warp that is alone on its scheduler issues every other cycle at best. Blocks that run together hide that.
        let waits = turns.div_ceil(tile.resident) * (LATENCY_CYCLES + ends);
        // Each block writes its sums, and the last reads them all.
        let join = JOIN_CYCLES + (turns + u64::from(splits)) * 4 * sums / BYTES_PER_CYCLE;
        turns.saturating_mul(looping + ends).saturating_add(waits + if splits > 1 { join } else { 0 })
    }

    pub(super) fn launch(self, dtype: DType) -> Launch {
        let Tile { kernels, threads, .. } = *self.tile;
        let (module, kernel) = kernels[(dtype.size().ilog2() as usize).min(kernels.len() - 1)];
        let shared_bytes = self.tile.shared_bytes(self.steps_per_split);
        Launch { module, kernel, blocks: self.blocks() as u32, threads, shared_bytes }
    }
}

/// The shared memory of `StagedTile` in `kernels/staging.cuh`.
pub(super) fn staged_bytes(rows: u32, columns: u32) -> u32 {
    (rows + 1) * (columns + 8) * 4
}

impl Cuda {
    /// The name of each pipelined tile, and a clone that gives it every product that it can take. The clones cut the
    /// depth into `splits` parts, where there is room.
    #[doc(hidden)]
    pub fn with_each_tile(&self, splits: u32) -> impl Iterator<Item = (&'static str, Self)> {
        self.preferring_each(&PIPELINED, splits)
    }

    /// The same for products whose right side is row-major.
    #[doc(hidden)]
    pub fn with_each_row_major_tile(&self, splits: u32) -> impl Iterator<Item = (&'static str, Self)> {
        self.preferring_each(&ROW_MAJOR, splits)
    }

    fn preferring_each(
        &self,
        tiles: &'static [Tile],
        splits: u32,
    ) -> impl Iterator<Item = (&'static str, Self)> {
        self.fitting(tiles).iter().enumerate().map(move |(tile, Tile { kernels, .. })| {
            let preference = Some(Preference { tile, splits: splits.max(1) });
            (kernels[0].1.trim_end_matches("_i8"), Self { preference, ..self.clone() })
        })
    }

    /// The largest tiles come first, and some GPUs lack the shared memory for them.
    fn fitting(&self, tiles: &'static [Tile]) -> &'static [Tile] {
        let fits = |tile: &Tile| tile.shared_bytes(tile.stages) <= self.queue.stream.context.shared_bytes;
        &tiles[tiles.iter().position(fits).unwrap_or(0)..]
    }

    pub(super) fn tiling(&self, dtype: DType, feeding: Feeding, shape: Shape) -> Tiling {
        let tiles = match (feeding, dtype) {
            // Background copies came with these tensor cores.
            _ if self.tensor_cores != TensorCores::Used => slice::from_ref(&PLAIN),
            (Feeding::Pipelined, DType::F32) => &PIPELINED_F32,
            (Feeding::RowMajor, DType::F32) => &ROW_MAJOR_F32,
            (Feeding::Gathered, DType::F32) => slice::from_ref(&PLAIN),
            (Feeding::Pipelined, _) => &PIPELINED,
            (Feeding::RowMajor, _) => &ROW_MAJOR,
            (Feeding::Gathered, _) => slice::from_ref(&GATHERING),
        };
        let tiles = self.fitting(tiles);
        let tiles = self.preference.map_or(tiles, |it| slice::from_ref(&tiles[it.tile % tiles.len()]));
        let splits = self.preference.map_or(1..=MOST_SPLITS, |it| it.splits..=it.splits);
        let has_room = |it: &Tiling| {
            let room = self.workspace_bytes() as u64;
            it.splits == 1 || (it.blocks() <= MAX_BLOCKS.into() && 4 * it.sums() * it.blocks() <= room)
        };
        let tilings =
            splits.flat_map(|splits| tiles.iter().map(move |tile| Tiling::new(tile, shape, splits)));
        let fastest = tilings.filter(has_room).min_by_key(|it| it.cycles(shape, self.multiprocessors()));
        fastest.unwrap_or_else(|| Tiling::new(&tiles[0], shape, 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_orin_holds_as_many_blocks_as_the_launch_bounds_say() {
        const SHARED_BYTES: u64 = 167_936;
        const RESERVED_BYTES: u32 = 1024;
        let deep = Shape { batches: 1, rows: 128, columns: 128, depth_bytes: 4096 };
        for tile in PIPELINED
            .iter()
            .chain(&PIPELINED_F32)
            .chain(&ROW_MAJOR)
            .chain(&ROW_MAJOR_F32)
            .chain([&GATHERING, &PLAIN])
        {
            for dtype in [DType::I8, DType::F16] {
                let Launch { module, kernel, shared_bytes, .. } = Tiling::new(tile, deep, 1).launch(dtype);
                let (_, entry) = module.ptx.split_once(&format!(".entry {kernel}(")).unwrap();
                let bounds = format!(".maxntid {}, 1, 1\n.minnctapersm {}\n", tile.threads, tile.resident);
                assert!(entry.split_once('{').unwrap().0.ends_with(&bounds), "{kernel}");
                assert!(tile.resident * u64::from(shared_bytes + RESERVED_BYTES) <= SHARED_BYTES, "{kernel}");
            }
        }
    }
}
