//! An axis that the file leaves open is never taken as 1, unless it is a batch.

use std::path::PathBuf;

use serde_json::json;
use tensorlet_compiler::{Model, Options};
use tensorlet_stress::file::{self, Code, File, Type};

use crate::support::{Folder, assert_refused, assert_success, report, tensorlet, test_model};

/// It takes `[?, ?, 3]`.
const TIME: &str = "open_time_axis";
/// What LiteRT gives for `clip()`.
const SCORES: [f32; 4] = [0.075_645_68, 0.428_105_98, 0.130_837_01, 0.365_411_37];

fn clip() -> Vec<f32> {
    (0..150_u8).map(|step| f32::from(step) / 150.0).collect()
}

/// A model of one operator, whose input's axes of -1 are open. `Mean` is over the first axis.
fn built(folder: &Folder, code: Code, input: &[i32]) -> PathBuf {
    let mut file = File::default();
    let stored: Vec<_> = input.iter().map(|len| len.abs()).collect();
    let mut operands = vec![file.open_tensor(&stored, input)];
    if matches!(code, Code::Mean) {
        operands.push(file.integers(&[0]));
    }
    let output = file.apply(code, file::Options::NONE, &operands, Type::F32);
    folder.file("built.tflite", &file.finish(&operands[..1], &[output]))
}

#[test]
fn run_takes_the_lengths_from_the_file() {
    let table: [(&[usize], &[&str], &[usize]); _] = [
        (&[50, 3], &[], &[1, 4]),
        (&[1, 50, 3], &[], &[1, 4]),
        (&[2, 50, 3], &[], &[2, 1, 4]),
        (&[2, 1, 50, 3], &[], &[2, 1, 4]),
        (&[2, 50, 3], &["--batch", "2"], &[2, 4]),
        (&[50, 3], &["--shape", "1,50,3"], &[1, 4]),
    ];
    for (shape, flags, expected) in table {
        let (folder, clips) = (Folder::new(), expected[0]);
        let input = folder.floats("x.npy", shape, &clip().repeat(clips));
        assert_success(folder.run(&test_model(TIME), &[input], flags));
        let (got, scores) = folder.float_output(0);
        assert_eq!(got, expected, "{shape:?} {flags:?}");
        assert!(
            scores.iter().zip(SCORES.repeat(clips)).all(|(got, it)| (got - it).abs() < 1e-5),
            "{scores:?}"
        );
    }
}

#[test]
fn run_asks_where_the_file_does_not_settle_them() {
    let folder = Folder::new();
    let (time, column) = (test_model(TIME), built(&folder, Code::Neg, &[-1, -1, 1]));
    for (model, input, words) in [
        (&time, folder.file("x.bin", &[0; 600]), "a raw file has no shape"),
        (&time, folder.floats("a.npy", &[3, 50], &clip()), "its shape is [3, 50]"),
        (&column, folder.floats("b.npy", &[150, 1], &clip()), "could be for [1, 1, 1] or [1, 150, 1]"),
    ] {
        let output = folder.run(model, &[input], &[]);
        assert_refused(output.clone(), words);
        assert_refused(output, "--shape");
    }
    assert_refused(folder.run(&time, &[folder.floats("c.npy", &[0, 3], &[])], &[]), "no samples");
}

#[test]
fn building_timing_and_budgets_ask() {
    let (folder, model) = (Folder::new(), test_model(TIME));
    assert_refused(folder.compile(&model, &[]), "open shape [?, ?, 3]");
    assert_refused(folder.compile(&model, &["--batch", "1"]), "--shape");
    assert_refused(tensorlet("bench", &model).output().unwrap(), "--shape");
    assert_refused(tensorlet("inspect", &model).args(["--ram", "1M"]).output().unwrap(), "--shape");
    assert!(Model::load(&model).unwrap_err().to_string().contains("`Options::input_shape(0, ..)`"));

    assert_success(folder.compile(&model, &["--shape", "1,50,3"]));
    assert!(Model::load_with(&model, &Options::new().input_shape(0, &[1, 1, 3])).is_ok());
}

#[test]
fn inspect_shows_which_are_open() {
    let text = assert_success(tensorlet("inspect", &test_model(TIME)).output().unwrap());
    assert!(text.contains("open shape [?, ?, 3]") && text.contains("Building needs --shape"), "{text}");
    for (flags, missing) in [(&[][..], json!(["shape"])), (&["--shape", "1,50,3"], json!([]))] {
        let got = report(&test_model(TIME), flags);
        assert_eq!((&got["inputs"][0]["open_axes"], &got["missing_options"]), (&json!([0, 1]), &missing));
    }
}

#[test]
fn a_first_axis_is_a_batch_only_if_it_acts_as_one() {
    let (folder, values) = (Folder::new(), [1.0, 2.0, 3.0, 6.0]);
    let mut file = File::default();
    let operands = [file.open_tensor(&[1, 2], &[-1, 2]), file.integers(&[0])];
    let mean = file.apply(Code::Mean, file::Options::NONE, &operands, Type::F32);
    let shifted = file.apply(Code::Add, file::Options::NONE, &[operands[0], mean], Type::F32);
    for (model, expected) in [
        (built(&folder, Code::Mean, &[-1, 2]), (vec![2], vec![2.0, 4.0])),
        // Its output grows as a batch's would.
        (
            folder.file("shifted.tflite", &file.finish(&operands[..1], &[shifted])),
            (vec![2, 2], vec![3.0, 6.0, 5.0, 10.0]),
        ),
    ] {
        assert!(Model::load(&model).unwrap_err().to_string().contains("--shape"), "{model:?}");
        assert!(Model::load_with(&model, &Options::new().batch(1)).is_ok());
        assert_success(folder.run(&model, &[folder.floats("x.npy", &[2, 2], &values)], &[]));
        assert_eq!(folder.float_output(0), expected);
    }
    for (open, shape) in [(&[-1, 2][..], &[1, 2][..]), (&[-1], &[1])] {
        let batched = Model::load(built(&folder, Code::Neg, open)).unwrap();
        assert!(batched.inputs().map(|input| input.shape()).eq([shape]));
    }
}

#[test]
fn a_real_length_that_the_file_stores_is_the_default() {
    let folder = Folder::new();
    let mut file = File::default();
    let input = file.open_tensor(&[1, 4], &[-1, -1]);
    let output = file.apply(Code::Neg, file::Options::NONE, &[input], Type::F32);
    let model = folder.file("model.tflite", &file.finish(&[input], &[output]));
    assert!(Model::load(&model).unwrap().inputs().map(|input| input.shape()).eq([[1, 4]]));
    assert_success(folder.run(&model, &[folder.floats("x.npy", &[3], &[1.0; 3])], &[]));
    assert_eq!(folder.float_output(0), (vec![1, 3], vec![-1.0; 3]));
}
