//! Jetson's processors, under qemu-user.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use tensorlet::KernelSet;
use tensorlet_cli::job::Job;
use tensorlet_cli::samples::Samples;

use crate::jetson::linux::{self, AARCH64, FOR_EMULATOR};
use crate::workspace;

/// One of QEMU's CPU models.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Core {
    /// As `--on` takes it.
    pub name: &'static str,
    model: &'static str,
    /// What a program on it must detect.
    kernels: KernelSet,
}

/// It has `i8mm` too, as Thor's cores do. No kernel uses the other extensions, which are slow to emulate.
const WITH_I8MM: Core =
    Core { name: "aarch64-i8mm", model: "max,sve=off,pauth=off", kernels: KernelSet::NeonI8mm };
/// It has the dot product, as Orin's cores do.
pub const A76: Core = Core { name: "aarch64", model: "cortex-a76", kernels: KernelSet::NeonDot };
/// It has none, as the original Nano's do not.
pub const A53: Core = Core { name: "aarch64-a53", model: "cortex-a53", kernels: KernelSet::Neon };

/// Gives the `tensorlet` command for Jetson. `settings` change the release profile.
pub fn build_command(settings: &[&str]) -> Result<PathBuf> {
    Ok(linux::build(AARCH64, &["--bin=tensorlet"], settings)?.join("tensorlet"))
}

impl Core {
    pub fn emulate(self, program: &Path) -> Result<Command> {
        let mut command = linux::emulate(program)?;
        command.env("QEMU_CPU", self.model);
        Ok(command)
    }

    /// Runs each job in a process of its own.
    pub fn run(self, threads: usize, jobs: &[Job]) -> Result<Vec<Samples>> {
        let program = build_command(FOR_EMULATOR)?;
        self.check_detection(&program)?;
        jobs.par_iter().map(|job| self.run_job(&program, threads, job)).collect()
    }

    /// Every set gives the same results, so only the command can say which one they would come from.
    fn check_detection(self, program: &Path) -> Result<()> {
        let model = workspace::digits_folder().join("digits.tflite");
        let output = self.emulate(program)?.arg("inspect").arg(model).output()?;
        let [text, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        ensure!(
            text.contains(&format!("With the {} kernels", self.kernels)),
            "the command did not choose the {} kernels on a {}:\n{text}{errors}",
            self.kernels,
            self.model
        );
        Ok(())
    }

    fn run_job(self, program: &Path, threads: usize, job: &Job) -> Result<Samples> {
        let folder = tempfile::tempdir()?;
        let file = |side: &str, index: usize| folder.path().join(format!("{side}_{index}.npy"));
        let mut command = self.emulate(program)?;
        command.args(["run", &format!("--threads={threads}")]).arg(std::path::absolute(&job.path)?);
        command.args(job.options.flags()).arg("--output").arg(folder.path());
        for (index, array) in job.inputs.arrays().iter().enumerate() {
            fs::write(file("input", index), array.to_npy()?)?;
            command.arg("--input").arg(file("input", index));
        }
        // Its notes would be about these copies of the inputs.
        let output = command.output()?;
        let errors = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success(),
            "the command failed on {}, with {:?}:\n{errors}",
            self.name,
            job.path
        );
        let outputs: Vec<_> =
            job.model.output_numbers().into_iter().map(|number| file("output", number)).collect();
        Samples::read_counted(&job.model, &outputs)
    }
}

/// Gives the seeded suite's program, which holds every kernel.
pub fn build_selftest() -> Result<PathBuf> {
    Ok(linux::build(AARCH64, &["--bin=selftest"], FOR_EMULATOR)?.join("selftest"))
}

/// Runs the seeded suite on a core for each set, all at once.
pub fn selftest() -> Result<()> {
    let program = build_selftest()?;
    // What is missing is installed here, one thing at a time.
    let commands = [A53, A76, WITH_I8MM].map(|core| anyhow::Ok((core, core.emulate(&program)?)));
    commands.into_par_iter().try_for_each(|command| {
        let (core, mut command) = command?;
        let output = command.arg(core.kernels.name()).output().context("QEMU did not start")?;
        let [text, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        print!("{}:\n{text}{errors}", core.model);
        ensure!(output.status.success(), "the suite failed on a {}, with {}", core.model, output.status);
        Ok(())
    })
}
