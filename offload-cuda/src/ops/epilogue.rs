//! What a convolution or a product does with its sums. `kernels/epilogue.cuh` has the twins.

use bytemuck::{Pod, Zeroable};
use tensorlet::hook::{self, Function, Residual};
use tensorlet::op::Math;
use tensorlet::{Activation, DType};

use super::functions::MathFunction;
use super::product::{CHUNK_BYTES, Loop, OUTPUT, RESIDUAL, strides, unit_of};
use super::requantization::{Addition, Scaling};
use crate::launch::{OutputRange, type_code};
use crate::overflow::OverflowWatch;
use crate::{Cuda, Error, Result};

const CLAMPS: u32 = 8;
const APPLIES_FUNCTION: u32 = 16;
const ADDS: u32 = 32;
const CLAMPS_TOTAL: u32 = 64;

/// How int8 sums are scaled, as the kernels' `Stage`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Requantization {
    /// By a [`Scaling`].
    Scales = 1,
    /// By a `Record`, as are those below.
    RoundsTwice = 2,
    RoundsAsF64 = 4,
}

/// The output or the residual.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Image {
    pointer: u64,
    batch_strides: [i64; 3],
    row_strides: [i64; 3],
    column_stride: i64,
    dtype: u32,
    is_wide: u32,
}

/// A kernel's parameter.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct PlacedEpilogue {
    images: [Image; 2],
    records: u64,
    record_stride: i64,
    table: u64,
    watch: OverflowWatch,
    function: MathFunction,
    limits: [[f32; 2]; 2],
    ranges: [OutputRange; 2],
    scaling: Scaling,
    addition: Addition,
    stages: u32,
}

impl PlacedEpilogue {
    /// Whether a thread can move its share of the output, the residual and the biases each in one piece.
    pub(super) fn is_all_wide(&self) -> bool {
        self.images.iter().all(|image| image.is_wide != 0)
            && self.records.is_multiple_of(CHUNK_BYTES.into())
            && matches!(self.record_stride, 4 | 16)
    }
}

/// An epilogue whose images have no strides yet. Its methods add stages, in the order that they run.
#[derive(Clone, Copy)]
pub(super) struct Epilogue {
    unplaced: PlacedEpilogue,
    /// Of an element of the output and of the residual.
    sizes: [i64; 2],
}

impl Cuda {
    /// One that only casts its sums.
    pub(super) fn epilogue(&self, op: &'static str, output: u64, dtype: DType) -> Result<Epilogue> {
        let mut epilogue = Epilogue { unplaced: PlacedEpilogue::zeroed(), sizes: [0; 2] };
        epilogue.unplaced.watch = self.overflow_watch()?;
        epilogue.with_image(op, 0, output, dtype)
    }
}

impl Epilogue {
    /// Whether the kernels have all that `fused` asks for.
    pub(super) fn can_do(fused: hook::Epilogue) -> bool {
        use Math::{Clamp, Gelu, GeluTanh, HardSwish, LeakyRelu, Sigmoid, Silu};
        let has_function = match fused.function {
            Some(Function::Math(Clamp(low, high))) => low <= high,
            Some(Function::Math(math)) => {
                matches!(math, Gelu | GeluTanh | HardSwish | LeakyRelu(_) | Sigmoid | Silu)
            }
            Some(Function::Table) | None => true,
        };
        has_function
            && !matches!(fused.residual, Some(Residual::Quantized(add)) if Addition::new(&add).is_none())
    }

    fn with_image(mut self, op: &'static str, index: usize, pointer: u64, dtype: DType) -> Result<Self> {
        self.unplaced.images[index] = Image { pointer, dtype: type_code(op, dtype)?, ..Image::zeroed() };
        self.sizes[index] = dtype.size() as i64;
        Ok(self)
    }

    fn with_stage(mut self, stage: u32, is_needed: bool) -> Self {
        self.unplaced.stages |= if is_needed { stage } else { 0 };
        self
    }

    /// Adds an `f32` for each channel.
    pub(super) fn biased(mut self, biases: u64, stride: i64, activation: Activation) -> Self {
        (self.unplaced.records, self.unplaced.record_stride) = (biases, stride);
        self.unplaced.limits[0] = activation.limits().into();
        self.with_stage(CLAMPS, activation != Activation::None)
    }

    /// The list of records goes on for seven past the last channel.
    pub(super) fn requantizing(mut self, how: Requantization, records: u64, range: OutputRange) -> Self {
        (self.unplaced.records, self.unplaced.record_stride) = (records, size_of::<Scaling>() as i64);
        self.unplaced.ranges[0] = range;
        self.with_stage(how as u32, true).with_stage(CLAMPS, is_narrower_than_int8(range))
    }

    /// Requantises every channel alike.
    pub(super) fn scaling(mut self, scaling: Scaling) -> Self {
        self.unplaced.scaling = scaling;
        self.with_stage(Requantization::Scales as u32, true)
    }

    /// Goes on as `fused` does, which it [can do](Self::can_do).
    pub(super) fn followed_by(
        mut self,
        op: &'static str,
        fused: hook::Epilogue,
        (residual, dtype): (u64, DType),
        table: u64,
    ) -> Result<Self> {
        // Only a store saturates by itself.
        let is_quantized = self.unplaced.stages & Requantization::Scales as u32 != 0;
        self = self.with_stage(CLAMPS, is_quantized && fused != hook::Epilogue::default());
        match fused.function {
            Some(Function::Math(math)) => self.unplaced.function = MathFunction::new(math, DType::F32)?,
            Some(Function::Table) => self.unplaced.table = table,
            None => {}
        }
        self = self.with_stage(APPLIES_FUNCTION, fused.function.is_some());
        let clamps_total = match fused.residual {
            None => return Ok(self),
            Some(Residual::Float(activation)) => {
                self.unplaced.limits[1] = activation.limits().into();
                activation != Activation::None
            }
            Some(Residual::Quantized(add)) => {
                let (lowest, highest) = (add.limits.min.into(), add.limits.max.into());
                self.unplaced.addition = Addition::new(&add).ok_or(Error::wrong_kernel(op))?;
                self.unplaced.ranges[1] = OutputRange { zero_point: 0, lowest, highest };
                is_narrower_than_int8(self.unplaced.ranges[1])
            }
        };
        self.with_stage(ADDS, true).with_stage(CLAMPS_TOTAL, clamps_total).with_image(op, 1, residual, dtype)
    }

    /// For a kernel whose threads each take `width` columns, from a multiple of that on.
    pub(super) fn placed(
        &self,
        batches: [Loop; 3],
        rows: [Loop; 3],
        columns: Loop,
        width: u32,
    ) -> PlacedEpilogue {
        let mut placed = self.unplaced;
        for ((image, size), operand) in placed.images.iter_mut().zip(self.sizes).zip([OUTPUT, RESIDUAL]) {
            (image.batch_strides, image.row_strides) = (strides(batches, operand), strides(rows, operand));
            image.column_stride = columns.strides[operand];
            let unit = unit_of(
                [image.pointer as i64].into_iter().chain(image.batch_strides).chain(image.row_strides),
            );
            image.is_wide =
                (image.column_stride == size && unit >= CHUNK_BYTES.min(width * size as u32)).into();
        }
        placed
    }
}

fn is_narrower_than_int8(range: OutputRange) -> bool {
    range.lowest > i8::MIN.into() || range.highest < i8::MAX.into()
}
