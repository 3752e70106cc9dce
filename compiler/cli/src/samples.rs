//! A model's inputs and outputs over one or more runs, and their files.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use tensorlet::DType;
use tensorlet_compiler::{Model, TensorInfo};

use crate::escape;
use crate::npy::Array;
use crate::text::grouped;

/// Samples are held in memory until every one has run.
pub(crate) const MAX_BYTES: usize = 2 << 30;

/// Fails if `count` samples of `tensors`, which `what` names, would be past the limit.
pub fn check_room<'a>(what: &str, tensors: impl Iterator<Item = &'a TensorInfo>, count: usize) -> Result<()> {
    let each = tensors.map(TensorInfo::bytes).fold(0, usize::saturating_add).max(1);
    let most = MAX_BYTES / each;
    let advice = if most > 0 { format!("; give at most {most} samples") } else { String::new() };
    ensure!(count <= most, "{what} take {} bytes a sample, and the limit is 2 GiB{advice}", grouped(each));
    Ok(())
}

/// As [`check_room`], for a model's inputs and outputs.
pub fn check_room_for_ports(model: &Model, count: usize) -> Result<()> {
    check_room("the inputs and outputs", model.inputs().chain(model.outputs()), count)
}

/// The place of the counted axis of `tensor` in an array of it, which may have an axis of samples too.
fn counted_axis(tensor: &TensorInfo, array: &Array) -> Option<usize> {
    Some(tensor.counted_axis()? + array.shape.len().checked_sub(tensor.shape().len())?)
}

/// One array for each of a model's inputs, or for each of its outputs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Samples {
    arrays: Vec<Array>,
    /// The length of the arrays' leading axis, if they have one for samples.
    axis: Option<usize>,
}

impl Samples {
    /// Reads a recorded file for each of `tensors`, which has just its shape or one more leading axis.
    pub fn read<'a>(
        tensors: impl ExactSizeIterator<Item = &'a TensorInfo>,
        paths: &[PathBuf],
    ) -> Result<Self> {
        ensure!(
            tensors.len() == paths.len(),
            "there are {} files for {} tensors",
            paths.len(),
            tensors.len()
        );
        let mut samples = Self::default();
        for (tensor, path) in tensors.zip(paths) {
            Array::read(path, tensor.dtype())
                .and_then(|array| samples.push(tensor, array))
                .with_context(|| escape::path(path))?;
        }
        Ok(samples)
    }

    /// Adds the next tensor's array.
    pub(crate) fn push(&mut self, tensor: &TensorInfo, array: Array) -> Result<()> {
        let axis = match &array.shape[..] {
            shape if shape == tensor.shape() => None,
            [count, shape @ ..] if shape == tensor.shape() => Some(*count),
            shape => bail!("its shape is {shape:?}, but the tensor is {tensor}"),
        };
        ensure!(axis != Some(0), "it holds no samples");
        let (count, before) = (axis.unwrap_or(1), self.count());
        ensure!(
            self.arrays.is_empty() || count == before,
            "it has {count} samples, but input 0 has {before}"
        );
        self.axis = self.axis.or(axis);
        self.arrays.push(array);
        Ok(())
    }

    /// Samples of each of `tensors`, whose bytes come from `fill` in order.
    pub fn filled<'a>(
        tensors: impl Iterator<Item = &'a TensorInfo>,
        axis: Option<usize>,
        mut fill: impl FnMut() -> u8,
    ) -> Self {
        let array = |tensor: &TensorInfo| {
            let bytes = std::iter::repeat_with(&mut fill).take(axis.unwrap_or(1) * tensor.bytes());
            Array::of_samples(tensor, axis, bytes.collect())
        };
        Self { arrays: tensors.map(array).collect(), axis }
    }

    /// The one sample that benchmarks run on: bytes from a fixed linear congruential generator.
    /// Floats are made of them from -1 to 1, and what may be an index is 0.
    pub fn for_benchmark(model: &Model) -> Self {
        let mut state = 1_u32;
        let mut samples = Self::filled(model.inputs(), None, || {
            state = state.wrapping_mul(1664525).wrapping_add(1013904223);
            (state >> 24) as u8
        });
        for (tensor, bytes) in model.inputs().zip(samples.sample_mut(0)) {
            if tensor.dtype() == DType::F32 {
                let floats = bytes.as_chunks_mut::<4>().0.iter_mut();
                floats.for_each(|float| *float = (f32::from(float[0].cast_signed()) / 128.0).to_ne_bytes());
            } else if tensor.quantization().is_none() {
                bytes.fill(0);
            }
        }
        samples
    }

    /// Zeros, in the shape of the outputs that these inputs give.
    pub fn blank_outputs(&self, model: &Model) -> Self {
        Self::filled(model.outputs(), self.axis, || 0)
    }

    /// The length of the axis of samples, if there is one.
    pub fn axis(&self) -> Option<usize> {
        self.axis
    }

    pub fn count(&self) -> usize {
        self.axis.unwrap_or(1)
    }

    pub fn arrays(&self) -> &[Array] {
        &self.arrays
    }

    /// The outputs of `model` as their files have them, each with its position. One has as many rows as count in any
    /// sample. Its count is left out if that is the same in all, since the shape then says it.
    pub fn counted(&self, model: &Model) -> Vec<(usize, Array)> {
        let mut arrays: Vec<_> = self.arrays.iter().cloned().map(Some).collect();
        for (index, (tensor, array)) in model.outputs().zip(&self.arrays).enumerate() {
            let Some((axis, count)) = counted_axis(tensor, array).zip(tensor.count_output()) else {
                continue;
            };
            let most = self.arrays[count].elements::<i32>().max().unwrap_or(0);
            arrays[index] = Some(array.resized(axis, most as usize));
            arrays[count].take_if(|counts| counts.elements::<i32>().all(|rows| rows == most));
        }
        arrays.into_iter().enumerate().filter_map(|(index, array)| Some((index, array?))).collect()
    }

    /// Undoes [`counted`](Self::counted), for the files at `paths`, one for each output of `model`.
    pub fn read_counted(model: &Model, paths: &[PathBuf]) -> Result<Self> {
        let (mut samples, mut shown) = (Self::default(), HashMap::new());
        for (index, (tensor, path)) in model.outputs().zip(paths).enumerate() {
            let mut array = match shown.get(&index).filter(|_| !path.exists()) {
                Some(&rows) => {
                    Array::of_samples(tensor, samples.axis, i32::to_ne_bytes(rows).repeat(samples.count()))
                }
                None => Array::read(path, tensor.dtype()).with_context(|| escape::path(path))?,
            };
            if let (Some(axis), Some(own), Some(count)) =
                (counted_axis(tensor, &array), tensor.counted_axis(), tensor.count_output())
            {
                shown.insert(count, array.shape[axis] as i32);
                array = array.resized(axis, tensor.shape()[own]);
            }
            samples.push(tensor, array)?;
        }
        Ok(samples)
    }

    /// The bytes that count of `tensor`, the output at `index`, in one sample.
    pub(crate) fn counted_bytes(&self, tensor: &TensorInfo, index: usize, sample: usize) -> Vec<u8> {
        let bytes = self.arrays[index].bytes[sample * tensor.bytes()..][..tensor.bytes()].to_vec();
        let rows = tensor.count_output().and_then(|count| self.arrays[count].elements::<i32>().nth(sample));
        match tensor.counted_axis().zip(rows) {
            Some((axis, rows)) => Array::of_samples(tensor, None, bytes).resized(axis, rows as usize).bytes,
            None => bytes,
        }
    }

    /// Each tensor's bytes in one sample.
    pub fn sample(&self, index: usize) -> impl Iterator<Item = &[u8]> {
        self.arrays.iter().map(move |array| {
            let bytes = array.bytes.len() / self.count();
            &array.bytes[index * bytes..][..bytes]
        })
    }

    /// Each tensor's bytes in one sample, to write.
    pub fn sample_mut(&mut self, index: usize) -> impl Iterator<Item = &mut [u8]> {
        let count = self.count();
        self.arrays.iter_mut().map(move |array| {
            let bytes = array.bytes.len() / count;
            &mut array.bytes[index * bytes..][..bytes]
        })
    }

    /// The samples from `first` on, `len` at a time, for several threads to write.
    pub fn batches(&mut self, first: usize, len: usize) -> impl Iterator<Item = Batch<'_>> + Send {
        let count = self.count();
        let mut rests = Vec::from_iter(self.arrays.iter_mut().map(|array| {
            let bytes = array.bytes.len() / count;
            (&mut array.bytes[first * bytes..], bytes)
        }));
        (first..count).step_by(len).map(move |start| {
            let samples = start..count.min(start + len);
            let arrays =
                rests.iter_mut().filter_map(|(rest, bytes)| rest.split_off_mut(..samples.len() * *bytes));
            Batch { arrays: arrays.collect(), samples }
        })
    }
}

/// Some consecutive [`Samples`], to write.
pub struct Batch<'a> {
    samples: Range<usize>,
    arrays: Vec<&'a mut [u8]>,
}

impl Batch<'_> {
    /// Their indices among all the samples.
    pub fn samples(&self) -> Range<usize> {
        self.samples.clone()
    }

    /// As [`Samples::sample_mut`], with the same index.
    pub fn sample_mut(&mut self, index: usize) -> impl Iterator<Item = &mut [u8]> {
        let (count, index) = (self.samples.len(), index - self.samples.start);
        self.arrays.iter_mut().map(move |array| {
            let bytes = array.len() / count;
            &mut array[index * bytes..][..bytes]
        })
    }
}
