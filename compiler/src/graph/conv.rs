//! A convolution's constants.

use std::mem::discriminant;
use std::ops::Deref;
use std::sync::Arc;

use bytemuck::Pod;
pub(crate) use tensorlet::hook::Scaling;
use tensorlet::hook::{self, AnyWeights, BoundConv, CheckedWeights, ShapedFilter};
use tensorlet::op::{Conv, Filter};
use tensorlet::{Activation, DType, Error, I4, Packed, Tensor, f16};

use super::permute::{keeps_order, permuted};
use super::{Bytes, Fused, Node, Op, Value, element_count};

/// The node's input and output decide on the arithmetic, as the table of [`tensorlet::op::Weights`] has it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ConvLayer {
    pub(crate) conv: Conv,
    pub(crate) layout: FilterLayout,
    pub(crate) filter: FilterData,
    /// One, or one for each filter. They multiply float weights too.
    pub(crate) scales: Vec<f32>,
    /// The weight that stands for zero.
    pub(crate) zero_point: i8,
    pub(crate) bias: Bias,
    pub(crate) activation: Activation,
    pub(crate) scaling: Scaling,
    /// With this, the node has a residual and a table among its inputs too.
    pub(crate) fused: Option<Fused>,
}

/// The filter's shape, as the constructor of [`tensorlet::op::Weights`] with the same name takes it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FilterLayout {
    Conv([usize; 4]),
    Depthwise([usize; 3]),
    FullyConnected([usize; 2]),
}

impl FilterLayout {
    pub(crate) fn weights(&self) -> usize {
        match self {
            Self::Conv(dims) => element_count(dims),
            Self::Depthwise(dims) => element_count(dims),
            Self::FullyConnected(dims) => element_count(dims),
        }
    }
}

/// Weights in row-major order. A clone copies none.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum FilterData {
    /// Two to a byte, with the first in the low half.
    I4(Bytes),
    I8(Bytes),
    F16(Aligned<f16>),
    F32(Aligned<f32>),
}

/// With int16 inputs, a 32-bit bias also makes the sums 32 bits wide.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Bias {
    None,
    I32(Vec<i32>),
    I64(Vec<i64>),
    F32(Vec<f32>),
}

/// Bytes as elements. They are copied only if they are misaligned.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Aligned<T> {
    InPlace(Bytes),
    Copied(Arc<[T]>),
}

impl<T: Pod> From<Bytes> for Aligned<T> {
    fn from(bytes: Bytes) -> Self {
        match bytemuck::try_cast_slice::<u8, T>(&bytes) {
            Ok(_) => Self::InPlace(bytes),
            Err(_) => {
                Self::Copied(bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect())
            }
        }
    }
}

/// It takes over the allocation, where an `Arc` would copy it.
impl<T: Pod + Send> From<Vec<T>> for Aligned<T> {
    fn from(elements: Vec<T>) -> Self {
        Bytes::of_elements(elements).into()
    }
}

impl<T: Pod> Deref for Aligned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::InPlace(bytes) => bytemuck::cast_slice(bytes),
            Self::Copied(elements) => elements,
        }
    }
}

impl FilterData {
    /// What `count` such weights take, at most.
    pub(crate) fn bytes_for(&self, count: usize) -> usize {
        count
            * match self {
                Self::I4(_) | Self::I8(_) => 1,
                Self::F16(_) => size_of::<f16>(),
                Self::F32(_) => size_of::<f32>(),
            }
    }

    /// The weights at `indices`, each of which is in range.
    pub(crate) fn picked(&self, indices: impl Iterator<Item = usize>) -> Self {
        match self {
            Self::I4(bytes) => {
                Self::from_nibbles(&indices.map(|index| nibble(bytes, index)).collect::<Vec<_>>())
            }
            Self::I8(bytes) => Self::I8(indices.map(|index| bytes[index]).collect::<Vec<_>>().into()),
            Self::F16(halves) => Self::F16(Aligned::Copied(indices.map(|index| halves[index]).collect())),
            Self::F32(floats) => Self::F32(Aligned::Copied(indices.map(|index| floats[index]).collect())),
        }
    }

    /// These weights have `shape`. Axis `i` of the result is their axis `order[i]`.
    pub(crate) fn permuted(&self, shape: &[usize], order: &[usize]) -> Self {
        match self {
            _ if keeps_order(shape, order) => self.clone(),
            Self::I4(bytes) => {
                let nibbles: Vec<_> = (0..element_count(shape)).map(|index| nibble(bytes, index)).collect();
                Self::from_nibbles(&permuted(&nibbles, shape, order))
            }
            Self::I8(bytes) => Self::I8(permuted(bytes, shape, order).into()),
            Self::F16(halves) => Self::F16(permuted(halves, shape, order).into()),
            Self::F32(floats) => Self::F32(permuted(floats, shape, order).into()),
        }
    }

    fn from_nibbles(nibbles: &[I4]) -> Self {
        let byte = |pair: &[I4]| pair[0].to_bits() | pair.get(1).map_or(0, |high| high.to_bits() << 4);
        Self::I4(nibbles.chunks(2).map(byte).collect::<Vec<_>>().into())
    }

    /// The weight at `index`, which is in range, with no scale or zero point applied.
    pub(crate) fn get(&self, index: usize) -> f32 {
        match self {
            Self::I4(bytes) => nibble(bytes, index).get().into(),
            Self::I8(bytes) => bytes[index].cast_signed().into(),
            Self::F16(halves) => halves[index].into(),
            Self::F32(floats) => floats[index],
        }
    }

    /// The greatest magnitude of a weight less `zero_point`, or a bound on it. A NaN does not count.
    pub(crate) fn peak(&self, zero_point: i8) -> f32 {
        let greatest = |peak: f32, weight: f32| peak.max(weight.abs());
        match self {
            Self::I4(_) => 8.0 + f32::from(zero_point).abs(),
            Self::I8(_) => 128.0 + f32::from(zero_point).abs(),
            Self::F16(halves) => halves.iter().map(|half| half.to_f32()).fold(0.0, greatest),
            Self::F32(floats) => floats.iter().copied().fold(0.0, greatest),
        }
    }

    fn view<const R: usize>(&self, dims: [usize; R]) -> Result<Filter<'_, R>, Error> {
        Ok(match self {
            Self::I4(bytes) => Packed::<I4, R>::new(bytes, dims)?.into(),
            Self::I8(bytes) => Tensor::from_slice(bytemuck::cast_slice::<u8, i8>(bytes), dims)?.into(),
            Self::F16(halves) => Tensor::from_slice(&halves[..], dims)?.into(),
            Self::F32(floats) => Tensor::from_slice(&floats[..], dims)?.into(),
        })
    }
}

fn nibble(bytes: &[u8], index: usize) -> I4 {
    I4::from_bits(bytes[index / 2] >> (index % 2 * 4))
}

impl Node {
    /// The validated constants of a node that bound as `conv`.
    pub(crate) fn weights(&self, conv: &BoundConv) -> Result<CheckedWeights<'_>, Error> {
        let Op::Conv(layer) = &self.op else { unreachable!("only a convolution binds as one") };
        layer.weights(&self.inputs[0], &self.output)?.check(conv)
    }
}

impl ConvLayer {
    /// A layer whose weights have the scale 1, with no zero point, bias or activation.
    pub(crate) fn new(conv: Conv, layout: FilterLayout, filter: FilterData) -> Self {
        Self {
            conv,
            layout,
            filter,
            scales: vec![1.0],
            zero_point: 0,
            bias: Bias::None,
            activation: Activation::None,
            scaling: Scaling::Fixed,
            fused: None,
        }
    }

    /// The bytes of the filter, the scales and the bias.
    pub(crate) fn constants(&self) -> [&[u8]; 3] {
        let filter = match &self.filter {
            FilterData::I4(bytes) | FilterData::I8(bytes) => bytes,
            FilterData::F16(halves) => bytemuck::cast_slice(halves),
            FilterData::F32(floats) => bytemuck::cast_slice(floats),
        };
        let bias = match &self.bias {
            Bias::None => &[],
            Bias::I32(bias) => bytemuck::cast_slice(bias),
            Bias::I64(bias) => bytemuck::cast_slice(bias),
            Bias::F32(bias) => bytemuck::cast_slice(bias),
        };
        [filter, bytemuck::cast_slice(&self.scales), bias]
    }

    /// All else that tells two layers apart.
    pub(crate) fn settings(&self) -> String {
        let Self { conv, layout, filter, scales: _, zero_point, bias, activation, scaling, fused } = self;
        let types = (discriminant(filter), discriminant(bias));
        format!("{:?}", (conv, layout, types, zero_point, activation, scaling, fused))
    }

    /// The bytes of the element of `input` that padding stands for.
    pub(crate) fn padding_of(input: &Value) -> Vec<u8> {
        let zero = if input.dtype() == DType::F32 { 0 } else { input.quant_params().zero_point() };
        zero.to_le_bytes()[..input.dtype().size()].to_vec()
    }

    fn weights(&self, input: &Value, output: &Value) -> Result<AnyWeights<'_>, Error> {
        Ok(AnyWeights {
            filter: match self.layout {
                FilterLayout::Conv(dims) => ShapedFilter::Conv(self.filter.view(dims)?),
                FilterLayout::Depthwise(dims) => ShapedFilter::Depthwise(self.filter.view(dims)?),
                FilterLayout::FullyConnected(dims) => ShapedFilter::FullyConnected(self.filter.view(dims)?),
            },
            scales: &self.scales,
            zero_point: self.zero_point,
            bias: match &self.bias {
                Bias::None => hook::Bias::None,
                Bias::I32(bias) => hook::Bias::I32(bias),
                Bias::I64(bias) => hook::Bias::I64(bias),
                Bias::F32(bias) => hook::Bias::F32(bias),
            },
            input: input.quant_params(),
            output: self.fused.map_or(output.quant_params(), |fused| fused.results),
            activation: self.activation,
            scaling: self.scaling,
        })
    }
}
