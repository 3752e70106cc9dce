//! Constant weights, in the type that the file stores them in.

use tensorlet::DType::{F16, F32, I4, I8, U8};

use super::limits::Spent;
use super::refusal::{Result, damaged, unsupported};
use super::stored::Stored;
use crate::graph::{Bytes, FilterData};

/// Each weight stands for `scale * (weight - zero_point)`. Uint8 ones are shifted to int8.
#[derive(Clone)]
pub(super) struct Weights {
    pub(super) shape: Vec<usize>,
    pub(super) data: FilterData,
    /// One, or one for each index of `axis`.
    pub(super) scales: Vec<f32>,
    /// As many as the scales.
    pub(super) zero_points: Vec<i8>,
    pub(super) axis: usize,
}

impl Weights {
    pub(super) fn of(stored: &Stored, spent: &Spent) -> Result<Self> {
        Self::new(stored, stored.shape()?, stored.bytes()?, spent)
    }

    /// `bytes` are a tensor of this shape, whose type and quantisation `stored` gives.
    pub(super) fn new(stored: &Stored, shape: Vec<usize>, bytes: Bytes, spent: &Spent) -> Result<Self> {
        let dtype = stored.dtype_among(&[I4, I8, U8, F16, F32])?;
        let is_copied =
            dtype == U8 || matches!(dtype, F16 | F32) && !bytes.as_ptr().addr().is_multiple_of(dtype.size());
        spent.made_bytes.add(if is_copied { bytes.len() } else { 0 } + size_of_val(&stored.scales[..]))?;
        let data = match dtype {
            I4 => FilterData::I4(bytes),
            I8 => FilterData::I8(bytes),
            U8 => FilterData::I8(bytes.iter().map(|code| code ^ 0x80).collect::<Vec<_>>().into()),
            F16 => FilterData::F16(bytes.into()),
            _ => FilterData::F32(bytes.into()),
        };
        if matches!(dtype, F16 | F32) {
            return Ok(Self { shape, data, scales: vec![1.0], zero_points: vec![0], axis: 0 });
        }

        let scales = stored.scales.clone();
        // Some converters give a bias the axis of its filter's scales.
        let axis =
            if scales.len() == 1 || shape.len() == 1 { 0 } else { stored.quantized_dimension as usize };
        match scales.len() {
            0 => return Err(unsupported!("{stored} has no scale for the tensor or for each channel")),
            count if count == 1 || shape.get(axis) == Some(&count) => {}
            count => {
                return Err(damaged!("{stored} has {count} scales along axis {axis} of shape {shape:?}"));
            }
        }
        let zero_point = |channel: usize| {
            let code = stored.zero_points.get(channel).or(stored.zero_points.first()).copied().unwrap_or(0);
            i8::try_from(if dtype == U8 { code.saturating_sub(128) } else { code })
                .map_err(|_| unsupported!("{stored} has zero point {code}, which cannot describe {dtype}"))
        };
        let zero_points = (0..scales.len()).map(zero_point).collect::<Result<_>>()?;
        Ok(Self { shape, data, scales, zero_points, axis })
    }

    /// Whether there is one zero point, and a scale for all or for each index of `axis`.
    pub(super) fn suits_filters_along(&self, axis: usize) -> bool {
        self.zero_points.iter().all(|&code| code == self.zero_points[0])
            && (self.scales.len() == 1 || self.axis == axis)
    }

    /// The numbers that the weights stand for.
    pub(super) fn floats(&self, spent: &Spent) -> Result<Vec<f32>> {
        let count: usize = self.shape.iter().product();
        spent.made_bytes.add(count * size_of::<f32>())?;
        let inner: usize = self.shape.iter().skip(self.axis + 1).product();
        let real = |index: usize| {
            let channel = index / inner % self.scales.len();
            self.scales[channel] * (self.data.get(index) - f32::from(self.zero_points[channel]))
        };
        Ok((0..count).map(real).collect())
    }
}
