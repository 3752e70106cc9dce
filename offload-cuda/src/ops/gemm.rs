//! Starts the product kernels, which convolutions and contractions share.

use bytemuck::{Pod, Zeroable};
use tensorlet::DType;

use super::epilogue::{Epilogue, PlacedEpilogue};
use super::product::{A, B, CHUNK_BYTES, Loop, Product, count, strides, unit_of};
use super::tiling::{Feeding, Shape, THREAD_COLUMNS};
use crate::launch::{Axis, Divisor, Launch, Module, module, narrow};
use crate::{Cuda, Result};

static MATRIX_VECTOR: Module = module!("gemv");

/// The matrix-vector kernels read `b` once for each row, so with more rows than this a tile is faster.
const MOST_VECTORS: u32 = 2;
/// A block of theirs makes this many columns of one row, with a thread for every four chunks of depth.
const VECTOR_COLUMNS: u32 = 4;
const MOST_VECTOR_THREADS: u32 = 256;
/// A block of the kernel for no more columns than that makes this many rows, one a thread.
const NARROW_ROWS: u32 = 128;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Axes {
    middle: Divisor,
    inner: Divisor,
    len: u32,
}

impl Axes {
    fn new(loops: [Loop; 3]) -> Self {
        let [_, middle, inner] = loops.map(|it| Divisor::new(it.len as u32));
        Self { middle, inner, len: count(&loops) as u32 }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Matrix {
    pointer: u64,
    batch_strides: [i64; 3],
    row_strides: [i64; 3],
    depth_strides: [i64; 3],
    unit: u32,
    rows_are_adjacent: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Parameters {
    a: Matrix,
    b: Matrix,
    epilogue: PlacedEpilogue,
    workspace: [u64; 2],
    batches: Axes,
    rows: Axes,
    depths: Axes,
    splits: Divisor,
    tiles: [Divisor; 2],
    window: [Axis; 2],
    padding: u32,
    columns: u32,
    steps_per_split: u32,
    zero_points: [i32; 2],
    a_is_plain: u8,
    a_is_f32: u8,
    b_is_packed: u16,
}

impl Cuda {
    /// # Safety
    /// Within the window, the loops reach only memory that `with_pointers` is lending, as does the epilogue.
    /// Different batches, rows and columns are different elements of the output.
    pub(super) unsafe fn launch_product(&self, product: &Product, epilogue: &Epilogue) -> Result<()> {
        let Product { op, dtype, batches, rows, columns, depths, .. } = *product;
        let outputs = count(&batches).saturating_mul(count(&rows)).saturating_mul(columns.len);
        if narrow(op, "the number of outputs", outputs)? == 0 {
            return Ok(());
        }
        let shape = Shape {
            batches: count(&batches) as u32,
            rows: count(&rows) as u32,
            columns: columns.len as u32,
            depth_bytes: narrow(op, "the depth in bytes", count(&depths).saturating_mul(dtype.size()))?,
        };
        let (a, b) = (product.matrix(A, rows), product.matrix(B, [Loop::ONCE, Loop::ONCE, columns]));
        let (a_is_plain, feeding) = (product.is_plain(&a), product.feeding(&a, &b));
        let tiles = |rows, columns| [shape.rows.div_ceil(rows), shape.columns.div_ceil(columns)];
        let everywhere = Axis { len: 1, ..Axis::zeroed() };
        let mut parameters = Parameters {
            a,
            b,
            batches: Axes::new(batches),
            rows: Axes::new(rows),
            depths: Axes::new(depths),
            window: product.window.unwrap_or([everywhere; 2]),
            padding: u32::from_le_bytes([product.padding.cast_unsigned(); 4]),
            columns: shape.columns,
            zero_points: product.zero_points,
            a_is_plain: a_is_plain.into(),
            a_is_f32: product.rounds_a.into(),
            b_is_packed: product.b_is_packed.into(),
            ..Parameters::zeroed()
        };
        let launch = if shape.rows <= MOST_VECTORS && a_is_plain && feeding == Feeding::Pipelined {
            parameters.epilogue = epilogue.placed(batches, rows, columns, VECTOR_COLUMNS);
            parameters.tiles = tiles(1, VECTOR_COLUMNS).map(Divisor::new);
            matrix_vector(dtype, shape)
        } else if dtype == DType::F32 && shape.is_narrow() && [a.unit, b.unit] == [CHUNK_BYTES; 2] {
            parameters.epilogue = epilogue.placed(batches, rows, columns, VECTOR_COLUMNS);
            parameters.tiles = tiles(NARROW_ROWS, VECTOR_COLUMNS).map(Divisor::new);
            let blocks = shape.batches * shape.rows.div_ceil(NARROW_ROWS);
            Launch {
                module: &MATRIX_VECTOR,
                kernel: "narrow_f32",
                blocks,
                threads: NARROW_ROWS,
                shared_bytes: 0,
            }
        } else {
            let tiling = self.tiling(dtype, feeding, shape);
            parameters.epilogue = epilogue.placed(batches, rows, columns, THREAD_COLUMNS);
            parameters.tiles = tiles(tiling.tile.rows, tiling.tile.columns).map(Divisor::new);
            (parameters.splits, parameters.steps_per_split) =
                (Divisor::new(tiling.splits), tiling.steps_per_split);
            if tiling.splits > 1 {
                parameters.workspace = self.workspace()?;
            }
            tiling.launch(dtype)
        };
        // SAFETY: the caller's promise. Each unit is aligned and stays within one run of the depth, and a tiling is split
        // only if the workspace has room.
        unsafe { self.launch(launch, &parameters) }
    }
}

impl Shape {
    /// A thread walks the whole depth, so a deep product of few rows is better split among tiles.
    fn is_narrow(self) -> bool {
        self.columns <= VECTOR_COLUMNS && self.rows >= self.depth_bytes / 4
    }
}

fn matrix_vector(dtype: DType, shape: Shape) -> Launch {
    let kernel = match dtype {
        DType::I8 => "gemv_i8",
        DType::F16 => "gemv_f16",
        _ => "gemv_f32",
    };
    let blocks = shape.batches * shape.rows * shape.columns.div_ceil(VECTOR_COLUMNS);
    let threads =
        shape.depth_bytes.div_ceil(4 * CHUNK_BYTES).next_multiple_of(32).clamp(32, MOST_VECTOR_THREADS);
    Launch { module: &MATRIX_VECTOR, kernel, blocks, threads, shared_bytes: 0 }
}

impl Product {
    fn matrix(&self, operand: usize, rows: [Loop; 3]) -> Matrix {
        let (pointer, size) = (self.pointers[operand], self.dtype.size() as i64);
        let [batch_strides, row_strides, depth_strides] =
            [self.batches, rows, self.depths].map(|loops| strides(loops, operand));
        let starts = [pointer as i64].into_iter().chain(batch_strides).chain(row_strides);
        let is_rounded = operand == A && self.rounds_a;
        let unit = match depth_strides {
            _ if operand == B && self.b_is_packed => unit_of(starts),
            [outer, middle, inner] if inner == size && !is_rounded => {
                unit_of(starts.chain([outer, middle, self.depths[2].len as i64 * size]))
            }
            _ => size as u32,
        };
        let stored = if is_rounded { size_of::<f32>() as i64 } else { size };
        let rows_are_adjacent = u32::from(row_strides[2].abs() == stored && depth_strides[2].abs() != stored);
        Matrix { pointer, batch_strides, row_strides, depth_strides, unit, rows_are_adjacent }
    }

    /// Whether `a` is a matrix whose rows are whole, aligned chunks.
    fn is_plain(&self, a: &Matrix) -> bool {
        self.window.is_none() && is_single(self.rows) && is_single(self.depths) && a.unit == CHUNK_BYTES
    }

    fn feeding(&self, a: &Matrix, b: &Matrix) -> Feeding {
        let size = self.dtype.size() as i64;
        // The pipelined kernels reach across a window with 32 bits.
        let reach = self.depths.iter().map(|it| (it.len as u64).saturating_mul(it.strides[A].unsigned_abs()));
        let a_moves_in_words = a.unit >= 4 && reach.fold(0, u64::saturating_add) <= i32::MAX as u64;
        let b_has_whole_rows = b.unit == CHUNK_BYTES && (self.b_is_packed || is_single(self.depths));
        let row_major = [b.pointer as i64, b.depth_strides[2], self.columns.len as i64 * size];
        let b_is_row_major =
            b.row_strides[2] == size && unit_of(row_major.into_iter().chain(b.batch_strides)) == CHUNK_BYTES;
        match self.zero_points {
            [0, _] if a_moves_in_words && b_has_whole_rows => Feeding::Pipelined,
            [0, 0] if self.is_plain(a) && b_is_row_major => Feeding::RowMajor,
            _ => Feeding::Gathered,
        }
    }
}

fn is_single(loops: [Loop; 3]) -> bool {
    count(&loops[..2]) == 1
}
