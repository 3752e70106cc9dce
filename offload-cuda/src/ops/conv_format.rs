//! How a convolution's weights are packed, and which kernel takes it.
//!
//! The packed form starts on 16 bytes. It is a record for each filter, and then the weights in one [`Order`].

use std::fmt;

use tensorlet::hook::{BoundConv, BoundFusedConv, CheckedWeights, ConvGeometry, Overlap, Rounding};
use tensorlet::op::Needs;
use tensorlet::{Activation, DType, f16};

use super::conv_direct::Direct;
use super::epilogue::{Epilogue, Requantization};
use super::product::CHUNK_BYTES;
use super::requantization::{Record, Scaling};
use super::stem;
use crate::launch::{OutputRange, Strided};

const CHUNK: usize = CHUNK_BYTES as usize;
/// A thread loads the records of this many filters, whether or not they all exist.
const RECORDS_AT_ONCE: usize = 8;

/// What a layer needs beside its packed weights.
#[derive(Clone, Copy, Debug)]
pub struct ConvKernel {
    pub(super) arithmetic: Arithmetic,
    is_depthwise: bool,
    /// Of the input and of the weights. Floats have none.
    pub(super) zero_points: [i8; 2],
    pub(super) range: OutputRange,
    pub(super) activation: Activation,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Arithmetic {
    /// The bias in a record has the terms of the input's zero point.
    Int8(Requantization),
    Direct(Direct),
    /// A record is the bias, and the weights have this type.
    Float(DType),
}

impl fmt::Display for ConvKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self.arithmetic {
            Arithmetic::Direct(_) => "cuda direct",
            _ if self.is_depthwise => "cuda depthwise",
            _ => "cuda gemm",
        })
    }
}

/// How the weights lie. Zeros fill the gaps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    /// A row for each filter, of whole chunks.
    Rows,
    /// A row for each filter with four channels in each tap, for `kernels/tensor_stem.cu`.
    Stem,
    /// For each tap, a word for each filter. An int8 word holds four rows of one column.
    Depthwise,
}

/// The sizes in the packed form, in bytes.
pub(super) struct Format {
    pub(super) order: Order,
    record_bytes: usize,
    /// Where the weights start.
    start: usize,
    /// Of the weights: by filter, row, column and channel.
    strides: [usize; 4],
    /// With room to move the start onto 16 bytes.
    pub(super) bytes: usize,
}

impl Format {
    /// Where the records and the weights are, in memory that starts at `packed`.
    pub(super) fn place(&self, packed: u64) -> (u64, Strided<4>) {
        let records = packed.next_multiple_of(CHUNK_BYTES.into());
        (records, Strided { pointer: records + self.start as u64, strides: self.strides.map(|it| it as i64) })
    }
}

/// A single channel makes a product, whose depth is the window.
pub(super) fn is_depthwise(conv: &ConvGeometry) -> bool {
    conv.group_channels == 1 && conv.groups > 1
}

impl ConvKernel {
    pub(crate) fn choose(conv: &BoundConv, weights: &CheckedWeights<'_>) -> (Self, BoundConv) {
        let kernel = Self::new(conv, weights);
        (kernel, conv.for_kernel(kernel.needs(conv.op()), [Overlap::Never]))
    }

    pub(crate) fn choose_fused(
        fused: &BoundFusedConv,
        weights: &CheckedWeights<'_>,
    ) -> Option<(Self, BoundFusedConv)> {
        let mut kernel = Self::new(&fused.unfused().ok()?, weights);
        // Only tensor cores gain by narrow weights.
        if fused.op().is_half && !kernel.is_depthwise && matches!(kernel.arithmetic, Arithmetic::Float(_)) {
            kernel.arithmetic = Arithmetic::Float(DType::F16);
        }
        kernel.takes_fused(fused).then(|| (kernel, fused.needing(kernel.needs(&fused.op().conv))))
    }

    fn new(conv: &BoundConv, weights: &CheckedWeights<'_>) -> Self {
        // The weights may have been checked for another layer, so the types are the operands' own.
        let dtypes = [conv.inputs()[0].dtype(), conv.output().dtype()];
        let (rounding, can_overflow) = (weights.rounding(), weights.can_overflow());
        let has_scaling = |filter| Scaling::of_filter(weights, filter, conv.op().depth(), 0).is_some();
        let arithmetic = match (dtypes, rounding, can_overflow) {
            ([DType::F32, _], ..) => Arithmetic::Float(DType::F32),
            ([DType::I8, DType::I8], Rounding::F64, false) => Arithmetic::Int8(Requantization::RoundsAsF64),
            ([DType::I8, DType::I8], Rounding::Twice, false) => {
                match (0..conv.op().filters()).all(has_scaling) {
                    true => Arithmetic::Int8(Requantization::Scales),
                    false => Arithmetic::Int8(Requantization::RoundsTwice),
                }
            }
            _ => Arithmetic::Direct(Direct { dtypes, rounding, can_overflow }),
        };
        let [zero_point, lowest, highest] = weights.output_limits();
        Self {
            arithmetic,
            is_depthwise: is_depthwise(conv.op()),
            zero_points: match arithmetic {
                Arithmetic::Float(_) => [0; 2],
                _ => [weights.input_zero_point(), weights.zero_point()],
            },
            range: OutputRange { zero_point, lowest, highest },
            activation: weights.activation(),
        }
    }

    pub(super) fn takes(&self, conv: &BoundConv) -> bool {
        let dtypes = match self.arithmetic {
            Arithmetic::Int8(_) => [DType::I8; 2],
            Arithmetic::Direct(direct) => direct.dtypes,
            Arithmetic::Float(dtype) => [dtype; 2],
        };
        [conv.inputs()[0].dtype(), conv.output().dtype()] == dtypes
    }

    pub(super) fn takes_fused(&self, fused: &BoundFusedConv) -> bool {
        let (conv, image) = (&fused.op().conv, fused.inputs()[0].dtype());
        let takes_image = match self.arithmetic {
            Arithmetic::Int8(_) => image == DType::I8,
            Arithmetic::Direct(_) => false,
            Arithmetic::Float(DType::F32) => {
                image == DType::F32 || (image == DType::F16 && is_depthwise(conv))
            }
            // Rounding as it reads takes an element at a time, which only a first layer does anyway.
            Arithmetic::Float(_) => {
                let is_first = conv.groups == 1 && conv.group_channels <= stem::CHANNELS;
                !is_depthwise(conv) && (image == DType::F16 || (image == DType::F32 && is_first))
            }
        };
        takes_image && Epilogue::can_do(fused.op().epilogue)
    }

    fn needs(&self, conv: &ConvGeometry) -> Needs {
        Needs::new(self.format(conv).bytes, 0)
    }

    /// The type of the packed weights.
    pub(super) fn dtype(&self) -> DType {
        if let Arithmetic::Float(dtype) = self.arithmetic { dtype } else { DType::I8 }
    }

    pub(super) fn format(&self, conv: &ConvGeometry) -> Format {
        let (filters, [rows, columns], size) =
            (conv.filters(), conv.axes.map(|it| it.size), self.dtype().size());
        let order = match self.arithmetic {
            Arithmetic::Direct(_) => Order::Rows,
            _ if is_depthwise(conv) => Order::Depthwise,
            _ if self.dtype() != DType::F32 && stem::suits(conv) => Order::Stem,
            _ => Order::Rows,
        };
        let by_filter = |channels: usize, multiple: usize| {
            let filter_bytes = (rows * columns * channels * size).next_multiple_of(multiple);
            ([filter_bytes, columns * channels * size, channels * size, size], filters * filter_bytes)
        };
        let (strides, weight_bytes) = match order {
            Order::Rows => by_filter(conv.group_channels, CHUNK),
            Order::Stem => by_filter(stem::CHANNELS, stem::SUBSTEP_BYTES),
            Order::Depthwise => {
                let tap_bytes = (4 * filters).next_multiple_of(CHUNK);
                ([4, columns * tap_bytes, tap_bytes, 0], (rows * size).div_ceil(4) * columns * tap_bytes)
            }
        };
        let record_bytes = if self.dtype() == DType::I8 { size_of::<Record>() } else { size_of::<f32>() };
        let start = ((filters + RECORDS_AT_ONCE - 1) * record_bytes).next_multiple_of(CHUNK);
        Format { order, record_bytes, start, strides, bytes: CHUNK - Needs::ALIGNMENT + start + weight_bytes }
    }

    /// The bytes for memory that starts at `address`. `None` if the kernel was chosen for other weights.
    pub(crate) fn pack(
        &self,
        conv: &ConvGeometry,
        weights: &CheckedWeights<'_>,
        address: u64,
    ) -> Option<Vec<u8>> {
        let format @ Format { order, record_bytes, start, strides, bytes } = self.format(conv);
        let (mut packed, size) = (vec![0; bytes], self.dtype().size());
        let gap = Some((format.place(address).0 - address) as usize)
            .filter(|gap| gap + Needs::ALIGNMENT <= CHUNK)?;
        let (records, filters) = packed[gap..].split_at_mut(start);

        let rows_in_word = if order == Order::Depthwise { 4 / size } else { 1 };
        let places: Vec<_> = (0..conv.depth())
            .map(|k| {
                let (tap, columns) = (k / conv.group_channels, conv.axes[1].size);
                let (row, within) =
                    (tap / columns, tap % columns * strides[2] + k % conv.group_channels * strides[3]);
                row / rows_in_word * strides[1] + row % rows_in_word + within
            })
            .collect();
        for (filter, record) in records.chunks_mut(record_bytes).take(conv.filters()).enumerate() {
            self.write_record(conv, weights, filter, record)?;
            let (slots, places) = (&mut filters[filter * strides[0]..], places.iter().copied());
            let scale = weights.scale(filter)?;
            let real = weights.float_filter(filter).map(|weight| weight * scale);
            match self.dtype() {
                DType::I8 => scatter(slots, places.zip(weights.filter(filter).map(i8::to_le_bytes))),
                DType::F16 => {
                    scatter(slots, places.zip(real.map(|weight| f16::from_f32(weight).to_le_bytes())))
                }
                _ => scatter(slots, places.zip(real.map(f32::to_le_bytes))),
            }
        }
        Some(packed)
    }

    fn write_record(
        &self,
        conv: &ConvGeometry,
        weights: &CheckedWeights<'_>,
        filter: usize,
        to: &mut [u8],
    ) -> Option<()> {
        let folded_bias = || {
            let [input_zero, weight_zero] = self.zero_points.map(i32::from);
            weights
                .folded_bias(filter)
                .wrapping_add((conv.depth() as i32).wrapping_mul(input_zero * weight_zero))
        };
        let record: [u8; 16] = match self.arithmetic {
            Arithmetic::Float(_) => {
                to.copy_from_slice(&weights.float_bias(filter).to_le_bytes());
                return Some(());
            }
            Arithmetic::Int8(Requantization::Scales) => {
                bytemuck::cast(Scaling::of_filter(weights, filter, conv.depth(), folded_bias())?)
            }
            Arithmetic::Int8(_) => bytemuck::cast(Record::new(weights, filter, folded_bias().into())?),
            Arithmetic::Direct(_) => bytemuck::cast(Record::new(weights, filter, weights.wide_bias(filter))?),
        };
        to.copy_from_slice(&record);
        Some(())
    }
}

fn scatter<const N: usize>(slots: &mut [u8], weights: impl Iterator<Item = (usize, [u8; N])>) {
    weights.for_each(|(place, bytes)| slots[place..][..N].copy_from_slice(&bytes));
}
