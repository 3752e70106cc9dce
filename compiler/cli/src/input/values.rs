//! Turns the numbers of a file into an input's elements.

use std::path::Path;

use anyhow::{Error, Result, bail, ensure};
use tensorlet::DType;
use tensorlet_compiler::{Model, NpyHeader, TensorInfo};

use super::file::InputFile;
use super::quantizer::Quantizer;
use super::{raw, shape};
use crate::escape;
use crate::messages::say;
use crate::npy::Array;
use crate::number::Number;
use crate::samples;

/// The flags that say what a file's numbers are.
#[derive(clap::Args)]
pub struct Interpretation {
    /// What the integers in .npy files are, for a quantised input. Those of another type than its own need this
    #[arg(long, value_enum, value_name = "KIND")]
    integers: Option<Integers>,
    /// Clamp real values to a quantised input's range, however many lie outside it
    #[arg(long)]
    clamp: bool,
    /// Read each input that is no .npy file as raw elements, whatever its name and whatever its bytes look like
    #[arg(long)]
    pub raw: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Integers {
    /// The input's own values, already quantised
    #[value(alias = "quantised")]
    Quantized,
    /// Real values, such as pixels or a sensor's readings, to be quantised
    Real,
}

impl Interpretation {
    /// A file of its input's own type is quantised by default. `--integers real` may be meant only for the others.
    pub fn check_mixed_integers<'a>(
        &self,
        files: impl Iterator<Item = (&'a TensorInfo, Option<&'a str>)>,
    ) -> Result<()> {
        let has_own_type = |(tensor, stored): (&TensorInfo, Option<&str>)| {
            let stored = stored.filter(|stored| !is_float(stored) && tensor.quantization().is_some())?;
            Some(stored == tensor.dtype().to_string())
        };
        let kinds: Vec<_> = files.filter_map(has_own_type).collect();
        ensure!(
            self.integers != Some(Integers::Real) || !(kinds.contains(&true) && kinds.contains(&false)),
            "--integers real would apply to every file, but some have their input's own type and may be quantised \
             already; save the real values as floats, and leave the flag out"
        );
        Ok(())
    }
}

/// One of a model's inputs, and the path of its file.
pub struct Reader<'a> {
    pub model: &'a Model,
    pub index: usize,
    pub tensor: &'a TensorInfo,
    pub path: &'a Path,
    pub interpretation: &'a Interpretation,
}

impl Reader<'_> {
    pub fn read(&self, mut file: InputFile) -> Result<Array> {
        match file.header.take() {
            Some(header) => self.read_npy(&header, file),
            None => self.read_raw(file),
        }
    }

    fn read_npy(&self, header: &NpyHeader, file: InputFile) -> Result<Array> {
        let dtype = self.tensor.dtype();
        Number::decoder(&header.type_name, dtype)?;
        if let Some(length) = file.length.filter(|&length| length < header.file_bytes()) {
            header.check_length(length).map_err(Error::msg)?;
        }
        let axis = shape::sample_axis(&header.shape, self.index, self.tensor)?;
        self.check_room(axis)?;

        let mut quantizer = self.quantizer_for(&header.type_name)?;
        let mut bytes = file.read_whole()?;
        // Converting numbers one by one takes far longer than a small model does. A `bool` may be any byte.
        if quantizer.is_none()
            && header.is_native()
            && header.type_name == dtype.to_string()
            && dtype != DType::Bool
        {
            bytes.drain(..bytes.len() - header.data(&bytes).map_err(Error::msg)?.len());
            return Ok(Array::of_samples(self.tensor, axis, bytes));
        }
        let array = Array::parse(header, &bytes, dtype, |number| match (number, &mut quantizer) {
            (Number::Real(real), Some(quantizer)) => quantizer.quantize(real),
            (Number::Integer(real), Some(quantizer)) => quantizer.quantize(real as f64),
            (Number::Real(real), None) if !matches!(dtype, DType::F16 | DType::F32 | DType::F64) => {
                ensure!(real.fract() == 0.0, "it holds {real}, but the model takes {dtype}");
                Ok(Number::Integer(real as i128))
            }
            _ => Ok(number),
        })?;
        if let Some(quantizer) = quantizer {
            if !self.interpretation.clamp {
                quantizer.check_scale(is_float(&header.type_name))?;
            }
            if let Some(outside) = quantizer.outside() {
                say(&format!("warning: {}: {outside}, and were clamped", escape::path(self.path)));
            }
        }
        Ok(Array::of_samples(self.tensor, axis, array.bytes))
    }

    /// What quantises numbers of NumPy's type `stored`, if they are real values for a quantised input.
    fn quantizer_for(&self, stored: &str) -> Result<Option<Quantizer>> {
        let (Some(quantizer), dtype) = (Quantizer::of(self.tensor), self.tensor.dtype()) else {
            return Ok(None);
        };
        let are_real = match self.interpretation.integers {
            _ if is_float(stored) => true,
            Some(integers) => integers == Integers::Real,
            None if stored == dtype.to_string() || quantizer.changes_no_integer() => false,
            None => {
                let hint = match (stored, dtype) {
                    ("uint8", DType::I8) | ("int8", DType::U8) => {
                        ". Quantised values of the other signedness lie 128 apart, so shift those first"
                    }
                    _ => "",
                };
                bail!(
                    "it holds {stored}, but the model takes {dtype} for real values from {}. Say what the integers \
                     are, with --integers real or --integers quantized, or scale them and save floats{hint}",
                    quantizer.range()
                )
            }
        };
        Ok(are_real.then_some(quantizer))
    }

    fn read_raw(&self, file: InputFile) -> Result<Array> {
        ensure!(
            self.interpretation.integers != Some(Integers::Real) || self.tensor.quantization().is_none(),
            "a raw file holds quantised values; for --integers real, save it with numpy.save"
        );
        let checked_axis = |length| {
            let axis = raw::sample_axis(length, self.tensor)?;
            self.check_room(axis).map(|()| axis)
        };
        file.length.map(checked_axis).transpose()?;
        let bytes = file.read_whole()?;
        let axis = checked_axis(bytes.len())?;
        if !self.interpretation.raw {
            raw::check_type(&bytes, axis.unwrap_or(1), self.tensor)?;
            if let Some(count) = axis {
                say(&format!(
                    "note: {}: read as {count} samples of {}",
                    escape::path(self.path),
                    self.tensor
                ));
            }
        }
        Ok(Array::of_samples(self.tensor, axis, raw::elements(bytes, self.tensor.dtype())?))
    }

    fn check_room(&self, axis: Option<usize>) -> Result<()> {
        samples::check_room_for_ports(self.model, axis.unwrap_or(1))
    }
}

fn is_float(stored: &str) -> bool {
    stored.starts_with("float")
}
