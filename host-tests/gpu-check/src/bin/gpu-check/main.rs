//! The one command that takes the kernels to a real GPU: it checks them, then times them.

mod bench;
// `host-tests` also holds the stand-in driver, which must not ship.
#[expect(dead_code, reason = "the project's own cases do not ship")]
#[path = "../../../../src/case.rs"]
mod case;
mod device_copy;
mod driver;
// The backend's way to call the driver, which it keeps private.
#[path = "../../../../../offload-cuda/src/driver/library.rs"]
mod library;
mod machine;
mod mma_peak;
mod model;
mod python;
mod sharing;
mod table;
mod timing;
mod transcript;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;
use clap::builder::PossibleValuesParser;
use gpu_check::{Effort, Family, ops};
use tensorlet_cuda::{Cuda, TensorCores};

use self::bench::Sizes;
use self::model::Subject;
use self::python::{PEERS, Python};
use self::table::Table;
use self::timing::Timer;
use self::transcript::Transcript;

/// Checks every op on a GPU against the reference, times ops and models beside their peers, and writes a report.
///
/// Where PyTorch and onnx are installed, it also builds ResNet-50, MobileNetV2, a transformer and a detector.
#[derive(Parser)]
struct Arguments {
    /// A .tflite or .onnx file, to compare with the CPU, or a folder of recorded cases
    #[arg(value_name = "MODEL | CASE_FOLDER")]
    models: Vec<PathBuf>,
    /// Use small sizes and few cases
    #[arg(long)]
    quick: bool,
    /// Do one half only
    #[arg(long)]
    only: Option<Half>,
    /// Check only this family of ops, as the report names it. It may be given several times
    #[arg(long, value_name = "NAME", conflicts_with_all = ["models", "only"], value_parser = family_names())]
    family: Vec<String>,
    /// Which GPU to use
    #[arg(long, value_name = "N", default_value_t = 0)]
    device: usize,
    /// The Python that has PyTorch, and perhaps TensorRT and ONNX Runtime
    #[arg(long, value_name = "PROGRAM", default_value = "python3")]
    python: PathBuf,
    /// Where a copy of all that it prints goes
    #[arg(long, value_name = "FILE", default_value = "gpu-report.txt")]
    report: PathBuf,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Half {
    Check,
    Bench,
}

fn family_names() -> PossibleValuesParser {
    PossibleValuesParser::new(ops::ALL.iter().map(|family| family.name))
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    tensorlet_cli::report(Transcript::create(&arguments.report).and_then(|mut out| {
        let outcome = run(&mut out, &arguments);
        if let Err(error) = &outcome {
            writeln!(out.file, "error: {error:#}")?;
        }
        eprintln!("\nThe report is in {}.", arguments.report.display());
        outcome
    }))
}

fn run(out: &mut Transcript, arguments: &Arguments) -> Result<()> {
    machine::describe_system(out)?;
    let given = Subject::load_all(out, &arguments.models)?;
    let cuda = Cuda::new(arguments.device)?;
    machine::describe_gpu(out, &cuda)?;
    let is_stand_in = cuda.name_of_device().starts_with("Simulated");
    let (effort, caveat) = match (arguments.quick, is_stand_in) {
        (quick, true) => {
            let effort = if quick { Effort::Quick } else { Effort::Standard };
            (effort, Some("this is the stand-in driver, so the times mean nothing"))
        }
        (true, false) => (Effort::Quick, Some("--quick uses small sizes")),
        (false, false) => (Effort::Large, None),
    };
    let (sizes, timer) =
        if caveat.is_some() { (Sizes::SMALL, Timer::ONCE) } else { (Sizes::FULL, Timer::STEADY) };

    let python = Python::new(&arguments.python, (!is_stand_in).then_some(arguments.device), sizes)?;
    let mut findings =
        Findings { out, failures: usize::from(matches!(cuda.tensor_cores(), TensorCores::Failed(_))) };
    if !arguments.family.is_empty() {
        let named = ops::ALL.iter().filter(|family| arguments.family.iter().any(|name| name == family.name));
        findings.check_ops(&cuda, effort, named)?;
        return findings.conclude();
    }
    let (mut subjects, has_every_network) = findings.networks(&python)?;
    subjects.extend(given);
    if arguments.only != Some(Half::Bench) {
        findings.check(&cuda, arguments.device, effort, &subjects)?;
    }
    if arguments.only != Some(Half::Check) {
        writeln!(
            findings.out,
            "\nBenchmarks{}",
            caveat.map(|caveat| format!(": {caveat}")).unwrap_or_default()
        )?;
        let (rows, errors) = bench::rows(&cuda, sizes, timer, &subjects);
        errors.into_iter().try_for_each(|error| findings.note("A benchmark", Err(error)))?;
        // A Jetson's memory is the peers' too.
        drop(subjects);
        let peers = &PEERS.map(|(name, script)| {
            eprintln!("Timing {name}, which may take minutes.");
            python.run(script)
        });
        let has_checked_every_network = has_every_network && arguments.only.is_none();
        Table { rows: &rows, peers, caveat, has_failures: findings.failures > 0, has_checked_every_network }
            .print(findings.out)?;
    }
    findings.conclude()?;
    if arguments.only != Some(Half::Bench) {
        writeln!(out, "\nEvery check passed.")?;
    }
    Ok(())
}

/// The backend with and without its tensor cores, and what the report adds to a name for each.
fn kernel_sets(cuda: &Cuda) -> Vec<(Cuda, &'static str)> {
    let mut backends = vec![(cuda.clone(), "")];
    if *cuda.tensor_cores() == TensorCores::Used {
        backends.push((cuda.without_tensor_cores(), ", without tensor cores"));
    }
    backends
}

/// Prints each verdict, and counts the failures. The run goes on after one, so that a single report has them all.
struct Findings<'a> {
    out: &'a mut Transcript,
    failures: usize,
}

impl Findings<'_> {
    fn note(&mut self, subject: &str, verdict: Result<&str>) -> Result<()> {
        self.failures += usize::from(verdict.is_err());
        let verdict = verdict.map_or_else(|error| format!("FAILED: {error:#}"), str::to_owned);
        Ok(writeln!(self.out, "  {subject}: {verdict}")?)
    }

    fn conclude(&self) -> Result<()> {
        ensure!(self.failures == 0, "{} of the checks above failed", self.failures);
        Ok(())
    }

    /// Those that PyTorch could build, and whether that is all. It is a failure only if one then does not load.
    fn networks(&mut self, python: &Python) -> Result<(Vec<Subject>, bool)> {
        let (mut subjects, mut is_all) = (Vec::new(), false);
        match python.run("export_networks") {
            Err(why) => writeln!(self.out, "\nThe networks were NOT built, as they need PyTorch: {why:#}")?,
            Ok(built) => {
                writeln!(self.out, "\nNetworks, from PyTorch {}", built.version)?;
                is_all = built.errors.is_empty();
                for (name, why) in &built.errors {
                    writeln!(self.out, "  {name}: NOT built: {why}")?;
                }
                for name in built.seconds.keys() {
                    let loaded = Subject::of_network(&python.case_of(name)).map(|both| subjects.extend(both));
                    self.note(name, loaded.map(|()| "loaded"))?;
                }
            }
        }
        Ok((subjects, is_all))
    }

    fn check(&mut self, cuda: &Cuda, device: usize, effort: Effort, subjects: &[Subject]) -> Result<()> {
        let backends = kernel_sets(cuda);
        // First, so that a model is recorded before its kernels have been loaded, as in a real program.
        writeln!(self.out, "\nModels{}", if subjects.is_empty() { ": there is none" } else { "" })?;
        for subject in subjects {
            for (cuda, kernels) in &backends {
                self.note(&format!("{}{kernels}", subject.name), subject.check(cuda))?;
            }
        }
        writeln!(self.out, "\nOther libraries")?;
        self.note("memory and streams", sharing::check(cuda, device).map(|()| "passed"))?;
        self.check_ops(cuda, effort, ops::ALL)
    }

    fn check_ops<'f>(
        &mut self,
        cuda: &Cuda,
        effort: Effort,
        families: impl IntoIterator<Item = &'f Family>,
    ) -> Result<()> {
        let backends = kernel_sets(cuda);
        writeln!(self.out, "\nOps, against the reference")?;
        for family in families {
            let sets = if family.repeats_without_tensor_cores { backends.len() } else { 1 };
            for (cuda, kernels) in &backends[..sets] {
                let report = family.check(cuda, effort);
                writeln!(self.out, "  {}{kernels}: {report}", family.name)?;
                self.failures += usize::from(!report.passed());
            }
        }
        Ok(())
    }
}
