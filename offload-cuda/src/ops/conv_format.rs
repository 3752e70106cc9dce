//! How a convolution's weights are packed, and which kernel takes it.
//!
//! The packed form is some lists with a word for each filter, and then the weights: by filter, or for a
//! depthwise layer by tap. Zeros round every list and row up to 16 bytes. Weights are widened to int8
//! between quantised values, and to `f32` between floats.

use std::fmt;

use tensorlet::DType;
use tensorlet::hook::{BoundConv, CheckedWeights, ConvGeometry, Overlap};
use tensorlet::op::Needs;

use super::conv_direct::Direct;
use crate::launch::OutputRange;

/// What a layer needs beside its packed weights.
#[derive(Clone, Copy, Debug)]
pub struct ConvKernel {
    /// Of the input and the output.
    pub(super) dtypes: [DType; 2],
    pub(super) arithmetic: Arithmetic,
    is_depthwise: bool,
    pub(super) input_zero_point: i8,
    pub(super) range: OutputRange,
    pub(super) float_limits: [f32; 2],
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Arithmetic {
    /// The lists are the biases, less the input's zero point, then the mantissas and the exponents.
    Int8,
    /// The lists are the biases' low words, the two words of the factors, and the biases' high words.
    Direct(Direct),
    /// The one list is the biases.
    Float,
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

/// The sizes in the packed form, in bytes.
pub(super) struct Format {
    pub(super) list_bytes: usize,
    /// Where the weights start.
    pub(super) start: usize,
    /// Of the weights, by filter and by depth.
    pub(super) strides: [usize; 2],
    pub(super) bytes: usize,
}

/// A single channel makes a product, whose depth is the window.
pub(super) fn is_depthwise(conv: &ConvGeometry) -> bool {
    conv.group_channels == 1 && conv.groups > 1
}

pub(super) fn dtypes(conv: &BoundConv) -> [DType; 2] {
    [conv.inputs()[0].dtype(), conv.output().dtype()]
}

impl ConvKernel {
    pub(crate) fn choose(conv: &BoundConv, weights: &CheckedWeights<'_>) -> (Self, BoundConv) {
        let can_overflow = weights.can_overflow();
        // The weights may have been checked for another layer, so the types are the operands' own.
        let arithmetic = match conv.output().dtype() {
            DType::F32 => Arithmetic::Float,
            DType::I8 if weights.is_symmetric_int8() && !can_overflow => Arithmetic::Int8,
            _ => Arithmetic::Direct(Direct {
                weight_zero_point: weights.zero_point(),
                rounding: weights.rounding(),
                can_overflow,
            }),
        };
        let [zero_point, lowest, highest] = weights.output_limits();
        let kernel = Self {
            dtypes: dtypes(conv),
            arithmetic,
            is_depthwise: is_depthwise(conv.op()),
            input_zero_point: if conv.output().dtype() == DType::F32 {
                0
            } else {
                weights.input_zero_point()
            },
            range: OutputRange { zero_point, lowest, highest },
            float_limits: weights.activation().limits().into(),
        };
        (kernel, conv.for_kernel(Needs::new(kernel.format(conv.op()).bytes, 0), [Overlap::Never]))
    }

    pub(super) fn format(&self, conv: &ConvGeometry) -> Format {
        let (lists, size) = match self.arithmetic {
            Arithmetic::Int8 => (3, 1),
            Arithmetic::Direct(_) => (4, 1),
            Arithmetic::Float => (1, 4),
        };
        let [filters, depth] = [conv.filters(), conv.depth()];
        let [tap_bytes, filter_bytes, list_bytes] =
            [filters * size, depth * size, filters * 4].map(|bytes| bytes.next_multiple_of(16));
        let (strides, weights) = match is_depthwise(conv) {
            true => ([size, tap_bytes], depth * tap_bytes),
            false => ([filter_bytes, size], filters * filter_bytes),
        };
        Format { list_bytes, start: lists * list_bytes, strides, bytes: lists * list_bytes + weights }
    }

    pub(crate) fn pack(&self, conv: &ConvGeometry, weights: &CheckedWeights<'_>) -> Vec<u8> {
        let Format { list_bytes, start, strides, bytes } = self.format(conv);
        let mut packed = vec![0; bytes];
        for filter in 0..conv.filters() {
            for (list, word) in self.record(weights, filter).into_iter().enumerate() {
                packed[list * list_bytes + filter * 4..][..4].copy_from_slice(&word.to_le_bytes());
            }
            let slots = packed[start + filter * strides[0]..].chunks_mut(strides[1]);
            if let Arithmetic::Float = self.arithmetic {
                let scale = weights.scale(filter).unwrap_or(0.0);
                for (slot, weight) in slots.zip(weights.float_filter(filter)) {
                    slot[..4].copy_from_slice(&(weight * scale).to_le_bytes());
                }
            } else {
                slots.zip(weights.filter(filter)).for_each(|(slot, weight)| slot[0] = weight.cast_unsigned());
            }
        }
        packed
    }

    /// A filter's word in each list.
    fn record(&self, weights: &CheckedWeights<'_>, filter: usize) -> Vec<i32> {
        let [mantissa, exponent] = weights.factor_words(filter).unwrap_or_default();
        let bias = weights.wide_bias(filter);
        match self.arithmetic {
            Arithmetic::Int8 => vec![weights.folded_bias(filter), mantissa, exponent],
            Arithmetic::Direct(_) => vec![bias as i32, mantissa, exponent, (bias >> 32) as i32],
            Arithmetic::Float => vec![weights.float_bias(filter).to_bits().cast_signed()],
        }
    }
}
