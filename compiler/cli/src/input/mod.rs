//! A model's inputs, from files as people save them.

mod file;
mod quantizer;
mod raw;

use std::path::{Path, PathBuf};

use anyhow::{Error, Result, bail, ensure};
use tensorlet::DType;
use tensorlet_compiler::{Model, NpyHeader, TensorInfo};

use self::file::InputFile;
use self::quantizer::Quantizer;
use crate::escape;
use crate::messages::say;
use crate::npy::Array;
use crate::number::Number;
use crate::samples::{self, Samples};

#[derive(clap::Args)]
pub struct Inputs {
    /// One for each input: a .npy file or a raw .bin, of one sample or many
    #[arg(long, value_name = "FILE")]
    input: Vec<PathBuf>,
    /// Read each input that is no .npy file as raw elements, whatever its name and whatever its bytes look like
    #[arg(long)]
    raw: bool,
}

impl Inputs {
    /// Reads a file for each input. What may not be as the user meant it is noted on standard error.
    pub fn read(&self, model: &Model) -> Result<Samples> {
        Samples::read_with(model.inputs(), &self.input, |index, tensor, path| {
            Input { model, index, tensor, path }.read(self.raw)
        })
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        self.input.iter().map(PathBuf::as_path)
    }
}

/// One of a model's inputs, and its file.
struct Input<'a> {
    model: &'a Model,
    index: usize,
    tensor: &'a TensorInfo,
    path: &'a Path,
}

impl Input<'_> {
    fn read(&self, is_surely_raw: bool) -> Result<Array> {
        let file = InputFile::open(self.path)?;
        if file.start.starts_with(NpyHeader::MAGIC) {
            return self.read_npy(file);
        }
        ensure!(
            !file.start.starts_with(b"version https://git-lfs"),
            "it is a Git LFS pointer; fetch the data itself with `git lfs pull`"
        );
        if !is_surely_raw {
            ensure!(
                !file.start.starts_with(b"PK\x03\x04"),
                "it is a .npz or zip archive; write one array with numpy.save"
            );
            ensure!(
                raw::is_named_so(self.path),
                "not a .npy file; write one with numpy.save, or for raw elements name it *.bin or give --raw"
            );
        }
        self.read_raw(file, is_surely_raw)
    }

    fn read_npy(&self, file: InputFile) -> Result<Array> {
        let (header, dtype) = (NpyHeader::parse(&file.start).map_err(Error::msg)?, self.tensor.dtype());
        Number::decoder(&header.type_name, dtype)?;
        if let Some(length) = file.length.filter(|&length| length < header.file_bytes()) {
            header.check_length(length).map_err(Error::msg)?;
        }
        let axis = self.sample_axis(&header.shape)?;
        self.check_room(axis)?;

        let mut quantizer = Quantizer::of(self.tensor);
        let array =
            Array::parse(&header, &file.read_whole()?, dtype, |number| match (number, &mut quantizer) {
                (Number::Real(real), Some(quantizer)) => quantizer.code(real),
                (Number::Real(real), None) if dtype != DType::F32 => {
                    ensure!(real.fract() == 0.0, "it holds {real}, but the model takes {dtype}");
                    Ok(Number::Integer(real as i128))
                }
                _ => Ok(number),
            })?;
        if let Some(warning) = quantizer.map(Quantizer::finish).transpose()?.flatten() {
            say(&format!("warning: {}: {warning}", escape::path(self.path)));
        }
        Ok(Array::of_samples(self.tensor, axis, array.bytes))
    }

    fn read_raw(&self, file: InputFile, is_surely_raw: bool) -> Result<Array> {
        let checked_axis = |length| {
            let axis = raw::sample_axis(length, self.tensor)?;
            self.check_room(axis).map(|()| axis)
        };
        file.length.map(checked_axis).transpose()?;
        let bytes = file.read_whole()?;
        let axis = checked_axis(bytes.len())?;
        let path = escape::path(self.path);
        if let Some(count) = axis.filter(|_| !is_surely_raw) {
            raw::check_not_wider(&bytes, count, self.tensor)?;
            say(&format!("note: {path}: read as {count} samples of {}", self.tensor));
        }
        if !is_surely_raw && self.tensor.dtype() == DType::F32 && raw::has_strange_floats(&bytes) {
            say(&format!("warning: {path}: some values are huge, tiny or NaN; is it little-endian float32?"));
        }
        Ok(Array::of_samples(self.tensor, axis, raw::elements(bytes, self.tensor.dtype())?))
    }

    fn check_room(&self, axis: Option<usize>) -> Result<()> {
        samples::check_room_for_ports(self.model, axis.unwrap_or(1))
    }

    /// The length of the file's axis of samples, if it has one. Axes of length 1 move no element, so a file may
    /// lack them, as it often lacks the batch or a single channel.
    fn sample_axis(&self, shape: &[usize]) -> Result<Option<usize>> {
        let Self { index, tensor, .. } = self;
        let long_axes = |shape: &[usize]| shape.iter().copied().filter(|&len| len != 1).collect::<Vec<_>>();
        let wanted = long_axes(tensor.shape());
        Ok(match shape {
            [count, rest @ ..] if rest == tensor.shape() => Some(*count),
            _ if long_axes(shape) == wanted => None,
            [count, rest @ ..] if long_axes(rest) == wanted => Some(*count),
            _ => {
                let sorted = |mut axes: Vec<usize>| {
                    axes.sort_unstable();
                    axes
                };
                let is_permuted = |shape: &[usize]| sorted(long_axes(shape)) == sorted(wanted.clone());
                let is_regrouped = |shape: &[usize]| {
                    shape.iter().try_fold(1, |all: usize, &len| all.checked_mul(len))
                        == Some(wanted.iter().product())
                };
                let advice = if is_permuted(shape) || shape.get(1..).is_some_and(is_permuted) {
                    "its axes seem to be in another order"
                } else if is_regrouped(shape) || shape.get(1..).is_some_and(is_regrouped) {
                    "it has as many elements, so reshape it if they are in that order"
                } else {
                    "samples go on one more leading axis"
                };
                bail!("its shape is {shape:?}, but input {index} is {tensor}; {advice}")
            }
        })
    }
}
