//! `--on cuda`, with the stand-in driver and with none.

use std::process::Command;

use host_tests::cuda_sim;
use tensorlet_cuda::Error;

use crate::support::{CONV, Folder, assert_success, case_file, read_npy, tensorlet};

fn on_cuda(subcommand: &str) -> Command {
    let mut command = tensorlet(subcommand, &case_file(CONV, "model.tflite"));
    command.args(["--on", "cuda"]);
    command
}

fn run_into(folder: &Folder) -> Command {
    let mut command = on_cuda("run");
    command.arg("--input").arg(case_file(CONV, "input_0.npy")).arg("--output").arg(folder.path("out"));
    command
}

fn on_stand_in(mut command: Command) -> String {
    assert_success(command.env("LD_LIBRARY_PATH", cuda_sim::library().with_file_name("")).output().unwrap())
}

#[test]
fn run_gives_the_recorded_outputs() {
    let folder = Folder::new();
    on_stand_in(run_into(&folder));
    assert_eq!(read_npy(&folder.path("out/output_0.npy")), read_npy(&case_file(CONV, "output_0.npy")));
}

#[test]
fn bench_says_where_it_ran() {
    let printed = on_stand_in(on_cuda("bench"));
    assert!(printed.contains("cuda kernels\nmedian ") && printed.ends_with(" on the GPU\n"), "{printed}");
}

#[test]
fn with_no_gpu_nothing_else_runs_the_model() {
    let folder = Folder::new();
    for mut command in [run_into(&folder), on_cuda("bench")] {
        // This hides the GPUs of a machine that has a driver.
        let output = command.env("CUDA_VISIBLE_DEVICES", "-1").output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        let expected = [Error::NoDriver, Error::StubDriver, Error::NoDevice { ordinal: 0, count: 0 }];
        assert!(expected.iter().any(|error| message == format!("error: {error}\n")), "{message}");
        assert_eq!(output.status.code(), Some(1));
        assert!(output.stdout.is_empty() && !folder.path("out").exists());
    }
}

#[test]
fn only_a_failed_tensor_core_check_is_a_warning() {
    cuda_sim::install();
    let warnings = |wrong_mma| {
        cuda_sim::set_wrong_mma(wrong_mma);
        let mut warnings = Vec::new();
        tensorlet_cli::gpu::start(&mut warnings).unwrap();
        String::from_utf8(warnings).unwrap()
    };
    assert_eq!(warnings(false), "");
    assert!(warnings(true).starts_with("warning: the tensor-core check failed"));
}

#[test]
fn half_precision_is_a_warning_on_any_other_target() {
    let (folder, model) = (Folder::new(), case_file(CONV, "model.tflite"));
    let flags = ["--precision", "f16"];
    let outputs = [
        folder.run(&model, &[case_file(CONV, "input_0.npy")], &flags),
        folder.compile(&model, &flags),
        tensorlet("inspect", &model).args(flags).output().unwrap(),
        tensorlet("bench", &model).args(flags).arg("--seconds=0").output().unwrap(),
    ];
    for output in outputs {
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && message.contains("computes in float32"), "{message}");
    }
    let mut on_gpu = run_into(&folder);
    on_gpu.args(flags);
    on_stand_in(on_gpu);
}
