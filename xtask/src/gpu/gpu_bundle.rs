//! The folder that tests the kernels on a machine with a GPU and no Rust.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use tensorlet_cli::samples::Samples;
use tensorlet_cli::text::grouped;

use crate::jetson::linux::{self, AARCH64};
use crate::workspace;

const PROGRAMS: [&str; 2] = ["gpu-check", "tensorlet"];
const MODEL: &str = "digits.tflite";
/// `gpu-check` instantiates every op for every type, so optimising it costs more than a quick run saves.
const QUICK_BUILD: &[&str] = &["package.gpu-check.opt-level=0"];

/// Makes the bundle, and says where it is.
pub fn make(triple: &str) -> Result<()> {
    let folder = workspace::output_folder(&format!("gpu-bundle/{triple}"))?;
    fill(&folder, triple, &[])?;
    let bytes = fs::read_dir(&folder)?.map(|file| Ok(file?.metadata()?.len())).sum::<Result<u64>>()?;
    println!("{triple}: built {}, {} bytes", folder.display(), grouped(bytes));
    Ok(())
}

fn fill(folder: &Path, triple: &str, settings: &[&str]) -> Result<()> {
    let built = linux::build(triple, &["--package=gpu-check", "--bins"], settings)?;
    for program in PROGRAMS {
        linux::check_glibc(&built.join(program))?;
        fs::copy(built.join(program), folder.join(program))?;
    }
    fs::copy(workspace::digits_folder().join(MODEL), folder.join(MODEL))?;
    fs::write(folder.join("README.md"), include_str!("gpu_bundle.md"))?;
    Ok(())
}

/// Runs Jetson's bundle under qemu-user, with the stand-in for its driver.
pub fn check_on_stand_in() -> Result<()> {
    let bundle = tempfile::tempdir()?;
    fill(bundle.path(), AARCH64, QUICK_BUILD)?;
    let stand_in = linux::build(AARCH64, &["--lib"], &[])?.join("libcuda_sim.so");
    fs::copy(stand_in, bundle.path().join("libcuda.so"))?;
    let status = linux::emulate(&bundle.path().join("gpu-check"))?
        .args(["--quick", MODEL])
        .current_dir(&bundle)
        .env("LD_LIBRARY_PATH", bundle.path())
        .status()?;
    ensure!(status.success(), "gpu-check failed with {status}");
    let report = fs::read_to_string(bundle.path().join("gpu-report.txt"))?;
    ensure!(
        report.contains("Simulated Orin") && report.ends_with("Every check passed.\n"),
        "the report is {report:?}"
    );
    Ok(())
}

/// Runs a model with Jetson's `tensorlet --on cuda` in the same way, which takes far less building.
pub fn check_command() -> Result<()> {
    let (folder, case) = (tempfile::tempdir()?, workspace::root().join("host-tests/cases/residual"));
    let built = linux::build(AARCH64, &["--bin=tensorlet", "--lib"], linux::FOR_EMULATOR)?;
    linux::check_glibc(&built.join("tensorlet"))?;
    fs::copy(built.join("libcuda_sim.so"), folder.path().join("libcuda.so"))?;
    let status = linux::emulate(&built.join("tensorlet"))?
        .args(["run", "model.tflite", "--on=cuda", "--input=input_0.npy", "--output"])
        .arg(folder.path())
        .current_dir(&case)
        .env("LD_LIBRARY_PATH", folder.path())
        .status()?;
    ensure!(status.success(), "tensorlet failed with {status}");
    let model = tensorlet_compiler::Model::load(case.join("model.tflite"))?;
    let [got, recorded] =
        [folder.path(), &case].map(|folder| Samples::read(model.outputs(), &[folder.join("output_0.npy")]));
    ensure!(got? == recorded?, "the output is not the recorded one");
    Ok(())
}
