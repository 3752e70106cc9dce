//! Checks and times models.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tensorlet::DType;
use tensorlet_cli::host::{HostTarget, infer};
use tensorlet_cli::model_options::ModelOptions;
use tensorlet_cli::npy::Array;
use tensorlet_cli::samples::Samples;
use tensorlet_compiler::{Model, Plan, Runner};
use tensorlet_cuda::Cuda;

use crate::case::{Case, Loaded};
use crate::timing::Timer;

/// A model with its inputs, and perhaps with recorded outputs.
pub(crate) struct Subject {
    pub(crate) name: String,
    /// What the peers call it, if they run the same network in the same precision.
    pub(crate) rival: Option<String>,
    model: Model,
    inputs: Samples,
    case: Option<Case>,
}

/// The median times of one inference.
pub(crate) struct Latency {
    /// One graph launch and its wait.
    pub(crate) on_device: Duration,
    pub(crate) with_copies: Duration,
}

impl Subject {
    pub(crate) fn load_all(out: &mut impl Write, paths: &[PathBuf]) -> Result<Vec<Self>> {
        let mut subjects = Vec::new();
        for path in paths {
            if !path.is_dir() {
                subjects.push(Self::of_file(path)?);
                continue;
            }
            for case in Case::find(path)? {
                let name = case.name();
                match Self::of_case(case).with_context(|| name.clone())? {
                    Some(subject) => subjects.push(subject),
                    None => writeln!(out, "{name} is refused, as its case wants, so it does not run")?,
                }
            }
        }
        Ok(subjects)
    }

    /// One of `python/networks.py`, in f16 and in float32.
    pub(crate) fn of_network(folder: &Path) -> Result<[Self; 2]> {
        let load = |precision: fn(Case) -> Case| {
            Self::of_case(precision(Case::find(folder)?.remove(0)))?.context("it is refused")
        };
        let (half, single) = (load(Case::in_half_precision)?, load(|case| case)?);
        Ok([
            Self { name: format!("{} f16", half.name), rival: Some(half.name.clone()), ..half },
            Self { name: format!("{} float32", single.name), ..single },
        ])
    }

    fn of_case(case: Case) -> Result<Option<Self>> {
        let Some(Loaded { model, inputs, .. }) = case.load()? else { return Ok(None) };
        Ok(Some(Self { name: case.name(), rival: None, model, inputs, case: Some(case) }))
    }

    fn of_file(path: &Path) -> Result<Self> {
        let model = ModelOptions::default().with_any_state().load(path)?;
        let inputs = Samples::for_benchmark(&model);
        Ok(Self { name: path.display().to_string(), rival: None, model, inputs, case: None })
    }

    /// Says what the outputs agree with.
    pub(crate) fn check(&self, cuda: &Cuda) -> Result<&'static str> {
        let mut outputs = self.inputs.blank_outputs(&self.model);
        self.with_runner(cuda, |runner| {
            (0..self.inputs.count()).try_for_each(|sample| infer(runner, &self.inputs, &mut outputs, sample))
        })?;
        ensure!(self.streamed(cuda)? == outputs, "the outputs differ when frames are in mapped memory");
        if let Some(case) = &self.case {
            case.compare(&self.model, &outputs)?;
            return Ok("agrees with the recorded outputs");
        }
        let expected = HostTarget::Cpu.run(&self.model, &self.inputs)?;
        ensure!(
            outputs.arrays().iter().zip(expected.arrays()).all(agree),
            "the outputs differ from the CPU's"
        );
        Ok(if outputs == expected {
            "equals the CPU"
        } else {
            "agrees with the CPU but for the floats' rounding"
        })
    }

    /// Submits every sample from mapped buffers of its own, before it waits for any.
    fn streamed(&self, cuda: &Cuda) -> Result<Samples> {
        let mapped = |bytes: &[u8]| {
            let mut tensor = cuda.mapped::<u8, 1>([bytes.len()])?;
            cuda.host_slice(&mut tensor)?.copy_from_slice(bytes);
            anyhow::Ok(tensor)
        };
        let mut outputs = self.inputs.blank_outputs(&self.model);
        self.with_runner(cuda, |runner| {
            let mut frames = Vec::new();
            for sample in 0..self.inputs.count() {
                let given = self.inputs.sample(sample).map(mapped).collect::<Result<Vec<_>>>()?;
                let mut results = outputs.sample(sample).map(mapped).collect::<Result<Vec<_>>>()?;
                let inputs: Vec<_> = given.iter().map(|input| input.view()).collect();
                runner.submit(
                    &inputs,
                    &mut results.iter_mut().map(|result| result.view_mut()).collect::<Vec<_>>(),
                )?;
                frames.push((given, results));
            }
            for (sample, (_, results)) in frames.iter_mut().enumerate() {
                for (bytes, result) in outputs.sample_mut(sample).zip(results) {
                    bytes.copy_from_slice(cuda.host_slice(result)?);
                }
            }
            Ok(())
        })?;
        Ok(outputs)
    }

    pub(crate) fn latency(&self, cuda: &Cuda, timer: Timer) -> Result<Latency> {
        let mut outputs = self.inputs.blank_outputs(&self.model);
        self.with_runner(cuda, |runner| {
            let with_copies = timer.median(&mut || infer(runner, &self.inputs, &mut outputs, 0))?;
            let on_device = timer.median(&mut || Ok(runner.run().and_then(|()| runner.wait())?))?;
            Ok(Latency { on_device, with_copies })
        })
    }

    fn with_runner<T>(
        &self,
        cuda: &Cuda,
        work: impl FnOnce(&mut Runner<'_, Cuda>) -> Result<T>,
    ) -> Result<T> {
        let plan = Plan::new(&self.model, cuda)?;
        let mut memory = cuda.zeros::<u8, 1>([plan.memory_bytes()])?;
        work(&mut Runner::new(cuda.clone(), &plan, memory.view_mut())?)
    }
}

/// Floats are summed in another order, so they may differ by a small share of the largest.
fn agree((got, expected): (&Array, &Array)) -> bool {
    const SHARE: f32 = 1e-4;
    if got == expected || got.dtype != DType::F32 {
        return got == expected;
    }
    let floats = |array: &Array| {
        array.bytes.as_chunks().0.iter().map(|&bytes| f32::from_ne_bytes(bytes)).collect::<Vec<_>>()
    };
    let (got, expected) = (floats(got), floats(expected));
    let largest = expected.iter().fold(0.0, |largest, value| value.abs().max(largest));
    got.iter().zip(&expected).all(|(got, expected)| (got - expected).abs() <= SHARE * largest)
}
