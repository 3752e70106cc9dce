//! Inputs and outputs by name. The model's outputs are stored as `output_1`, `output_0`, `output_2`, and are
//! 10 times `accel` for `output_0`, 100 times `gyro` for `output_1` and 1000 times `mag` for `output_2`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Output;

use tensorlet_compiler::Model;

use crate::hostile::rename;
use crate::support::{Folder, assert_refused, assert_success, tensorlet, test_model};

const MODEL: &str = "outputs_out_of_order";

/// A folder with files of ones, twos and threes.
fn with_files(names: [&str; 3]) -> Folder {
    let folder = Folder::new();
    names
        .into_iter()
        .zip([1.0, 2.0, 3.0])
        .for_each(|(name, value)| _ = folder.floats(name, &[4], &[value; 4]));
    folder
}

fn run(folder: &Folder, model: &Path, inputs: [&str; 3]) -> Output {
    let mut command = tensorlet("run", model);
    command.args(inputs.map(|input| format!("--input={input}"))).args(["--output", "out"]);
    command.current_dir(folder.path("")).output().unwrap()
}

fn firsts(folder: &Folder, numbers: [usize; 3]) -> [f32; 3] {
    numbers.map(|number| folder.float_output(number).1[0])
}

fn renamed(folder: &Folder, names: &[(&str, &str)]) -> PathBuf {
    let mut file = fs::read(test_model(MODEL)).unwrap();
    names.iter().for_each(|(old, new)| rename(&mut file, old, new));
    folder.file("model.tflite", &file)
}

#[test]
fn each_output_is_at_the_position_in_its_name() {
    let model = Model::load(test_model(MODEL)).unwrap();
    assert!(model.outputs().map(|output| output.name()).eq(["output_0", "output_1", "output_2"]));

    let folder = with_files(["accel.npy", "gyro.npy", "mag.npy"]);
    assert_success(run(&folder, &test_model(MODEL), ["accel.npy", "gyro.npy", "mag.npy"]));
    assert_eq!(firsts(&folder, [0, 1, 2]), [10.0, 200.0, 3000.0]);
}

#[test]
fn names_that_count_from_one_keep_their_order_and_their_numbers() {
    let folder = with_files(["a.npy", "b.npy", "c.npy"]);
    let names = [("accel", "input_3"), ("gyro", "input_1"), ("mag", "input_2"), ("output_0", "output_3")];
    assert!(run(&folder, &renamed(&folder, &names), ["a.npy", "b.npy", "c.npy"]).status.success());
    assert_eq!(firsts(&folder, [1, 2, 3]), [100.0, 2000.0, 30.0]);
    assert!(!folder.path("out/output_0.npy").exists());
}

#[test]
fn inputs_go_by_name_and_the_rest_in_order() {
    let folder = with_files(["a.npy", "lr=0.1.npy", "c.npy"]);
    for inputs in
        [["mag=c.npy", "gyro=lr=0.1.npy", "accel=a.npy"], ["mag=c.npy", "lr=0.1.npy", "accel=a.npy"]]
    {
        assert_success(run(&folder, &test_model(MODEL), inputs));
        assert_eq!(firsts(&folder, [0, 1, 2]), [10.0, 200.0, 3000.0]);
    }
}

#[test]
fn unnamed_files_of_one_shape_are_reported() {
    let folder = with_files(["a.npy", "b.npy", "c.npy"]);
    let output = run(&folder, &test_model(MODEL), ["a.npy", "gyro=b.npy", "c.npy"]);
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(
        output.status.success() && said.contains(r#"a.npy went to "accel", c.npy went to "mag"."#),
        "{said}"
    );
}

#[test]
fn names_that_do_not_fit_are_refused() {
    let folder = with_files(["accel.npy", "gyro.npy", "mag.npy"]);
    folder.floats("gyro=mag.npy", &[4], &[0.0; 4]);
    for (inputs, words) in [
        (
            ["accel.npy", "giro=gyro.npy", "mag.npy"],
            r#"no input "giro"; the inputs are ["accel", "gyro", "mag"]"#,
        ),
        (["mag=accel.npy", "gyro.npy", "mag=mag.npy"], r#"input "mag" is given twice"#),
        (["gyro.npy", "accel.npy", "mag.npy"], r#"gyro.npy would go to the input "accel""#),
        (["gyro.npy", "accel.npy", "accel.npy"], r#"gyro.npy would go to the input "accel""#),
        (["accel.npy", "gyro=mag.npy", "mag.npy"], "is a file, and so is mag.npy"),
    ] {
        assert_refused(run(&folder, &test_model(MODEL), inputs), words);
    }
    let twins = renamed(&folder, &[("mag", "accel")]);
    assert_refused(
        run(&folder, &twins, ["accel=mag.npy", "gyro.npy", "mag.npy"]),
        "several inputs are named",
    );
}
