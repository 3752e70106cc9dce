//! Runs the binary in a temporary folder, and writes `.npy` files without the code under test.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

/// A case whose model takes and gives `int8[1, 7, 6, 8]`, recorded for four samples.
pub const CONV: &str = "conv_3x3_same_relu6";
pub const SAMPLE_BYTES: usize = 7 * 6 * 8;

pub fn case_file(case: &str, file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../host-tests/cases").join(case).join(file)
}

pub fn digits(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../firmware-examples/digits/model").join(file)
}

pub fn test_model(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../host-tests/models/{name}.tflite"))
}

pub fn tensorlet(subcommand: &str, model: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tensorlet"));
    command.arg(subcommand).arg(model);
    command
}

/// What `inspect --json` gives.
pub fn report(model: &Path, flags: &[&str]) -> serde_json::Value {
    let line = assert_success(tensorlet("inspect", model).arg("--json").args(flags).output().unwrap());
    assert_eq!(line.lines().count(), 1);
    serde_json::from_str(&line).unwrap()
}

pub fn npy(descr: &str, fortran_order: bool, shape: &[usize], data: &[u8]) -> Vec<u8> {
    let shape: String = shape.iter().map(|dim| format!("{dim},")).collect();
    let order = if fortran_order { "True" } else { "False" };
    let header = format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': ({shape}), }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), data].concat()
}

/// The shape and the data of a version 1 file.
pub fn read_npy(path: &Path) -> (Vec<usize>, Vec<u8>) {
    let file = fs::read(path).unwrap();
    let (header, data) = file[10..].split_at(u16::from_le_bytes([file[8], file[9]]).into());
    let dims = str::from_utf8(header).unwrap().split(['(', ')']).nth(1).unwrap();
    (dims.split(',').filter_map(|dim| dim.trim().parse().ok()).collect(), data.to_vec())
}

/// The names in a folder, in order, but for the list of the files that `run` wrote there.
pub fn names_in(folder: &Path) -> Vec<String> {
    let names = folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.filter(|name| name != ".tensorlet-run").collect();
    names.sort();
    names
}

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn file(&self, name: &str, bytes: &[u8]) -> PathBuf {
        fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }

    /// Saves a float32 array.
    pub fn floats(&self, name: &str, shape: &[usize], values: &[f32]) -> PathBuf {
        let data: Vec<_> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.file(name, &npy("<f4", false, shape, &data))
    }

    /// The shape and the values of a float32 `output_<number>.npy` that [`run`](Self::run) wrote.
    pub fn float_output(&self, number: usize) -> (Vec<usize>, Vec<f32>) {
        let (shape, data) = read_npy(&self.path(&format!("out/output_{number}.npy")));
        (shape, data.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect())
    }

    /// `tensorlet compile`, into `crate` in this folder.
    pub fn compile(&self, model: &Path, flags: &[&str]) -> Output {
        tensorlet("compile", model).arg("--output").arg(self.path("crate")).args(flags).output().unwrap()
    }

    /// `tensorlet run`, with the outputs going to `out` in this folder.
    pub fn run(&self, model: &Path, inputs: &[PathBuf], flags: &[&str]) -> Output {
        let mut command = tensorlet("run", model);
        for input in inputs {
            command.arg("--input").arg(input);
        }
        command.arg("--output").arg(self.path("out")).args(flags).output().unwrap()
    }
}

/// What it printed.
#[track_caller]
pub fn assert_success(output: Output) -> String {
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && complaint.is_empty(), "{}: {complaint}", output.status);
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
pub fn assert_refused(output: Output, words: &str) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && message.contains(words), "{words:?}: {message}");
}
