//! `--ram` and `--flash`, and the same budgets as a build script gives them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Output;

use serde_json::{Value, json};
use tensorlet::KernelSet;
use tensorlet_compiler::{Generated, Model, Options};

use crate::support::{
    Folder, assert_refused, assert_success, case_file, digits, npy, read_npy, report, tensorlet,
};

const CASE: &str = "residual";

fn inspect(case: &str, flags: &[&str]) -> Output {
    tensorlet("inspect", &case_file(case, "model.tflite"))
        .args(["--kernels", "dsp"])
        .args(flags)
        .output()
        .unwrap()
}

fn figure(value: &Value, field: &str) -> usize {
    value[field].as_u64().unwrap() as usize
}

/// The report of the schedule that comes closest to a budget of one byte.
fn least(case: &str, flag: &str, flags: &[&str]) -> Value {
    serde_json::from_slice(&inspect(case, &[&["--json", flag, "1"], flags].concat()).stdout).unwrap()
}

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

#[test]
fn no_estimate_is_below_a_measured_image() {
    let costs = fs::read_to_string(in_repository("firmware-examples/costs.csv")).unwrap();
    let rows: Vec<Vec<_>> = costs.lines().map(|line| line.split(',').collect()).collect();
    assert!(rows.len() > 1);
    for row in &rows[1..] {
        let field = |name| row[rows[0].iter().position(|column| *column == name).unwrap()];
        let core =
            if field("board") == "rv32" { "generic-rv32" } else { &format!("cortex-{}", field("board")) };
        let report = report(&in_repository(field("model")), &["--cpu", core, "--reuse-inputs"]);
        for column in ["ram_bytes", "flash_bytes"] {
            assert!(figure(&report, column) >= field(column).parse().unwrap(), "{column} of {row:?}");
        }
    }
}

#[test]
fn a_long_loop_takes_flash_once() {
    let model = in_repository("host-tests/models/lstm_2000_steps.tflite");
    let flash = figure(&report(&model, &["--cpu=cortex-m4", "--flash=64000"]), "flash_bytes");
    assert!(flash <= 64_000, "{flash}");
}

#[test]
fn a_budget_that_only_reused_inputs_meet_says_so() {
    let [kept, reused] =
        [&[][..], &["--reuse-inputs"]].map(|flags| figure(&least(CASE, "--ram", flags), "ram_bytes"));
    assert!(reused < kept);
    let advice = format!(
        "fit, in {reused} bytes, if a run could overwrite its inputs: give --reuse-inputs, or call Options::reuse_inputs"
    );
    assert_refused(inspect(CASE, &["--ram", &reused.to_string()]), &advice);
    assert_success(inspect(CASE, &["--ram", &reused.to_string(), "--reuse-inputs"]));

    let message = String::from_utf8(inspect(CASE, &["--ram", &(reused - 1).to_string()]).stderr).unwrap();
    assert!(message.contains("bytes of RAM") && !message.contains("reuse"), "{message}");
}

#[test]
fn floats_take_more_code_on_a_target_with_no_fpu() {
    let model = case_file("functions_float", "model.tflite");
    let flash = |target| figure(&report(&model, &["--target", target]), "flash_bytes");
    let (hard, soft) = (flash("thumbv7em-none-eabihf"), flash("thumbv7em-none-eabi"));
    assert_eq!(hard, figure(&report(&model, &["--cpu=cortex-m4"]), "flash_bytes"));
    assert!(soft > hard, "{soft} is not over {hard}");

    let (folder, mut compile) = (Folder::new(), tensorlet("compile", &model));
    compile
        .args(["--target=thumbv7em-none-eabi", &format!("--flash={hard}"), "--output"])
        .arg(folder.path("m"));
    assert_refused(compile.output().unwrap(), &format!("needs {soft} bytes of flash"));
}

#[test]
fn a_c_library_counts_the_code_that_steps_through_its_layers() {
    let (folder, model) = (Folder::new(), case_file(CASE, "model.tflite"));
    let as_rust = figure(&least(CASE, "--flash", &[]), "flash_bytes");
    let mut compile = tensorlet("compile", &model);
    compile.args(["--emit=c", "--target=thumbv7em-none-eabihf", &format!("--flash={as_rust}"), "--output"]);
    assert_refused(compile.arg(folder.path("net")).output().unwrap(), "bytes of flash");
}

#[test]
fn only_a_microcontroller_counts_code_and_stack() {
    for (target, counts) in [
        ("x86_64-unknown-linux-gnu", false),
        ("aarch64-unknown-linux-gnu", false),
        ("thumbv6m-none-eabi", true),
        // It has the portable kernels, as the first has.
        ("riscv32i-unknown-none-elf", true),
    ] {
        let report = report(&case_file(CASE, "model.tflite"), &["--target", target]);
        assert_eq!(
            ["code_bytes", "stack_bytes"].map(|part| figure(&report, part) > 0),
            [counts; 2],
            "{target}"
        );
    }
}

#[test]
fn one_byte_too_many_fails_with_the_layer_to_blame() {
    for case in [CASE, "variables_streaming_buffer"] {
        for (flag, memory, parts, cost) in [
            ("--ram", "RAM", ["arena_bytes", "state_bytes", "stack_bytes"], "live_bytes"),
            ("--flash", "flash", ["weight_bytes", "state_bytes", "code_bytes"], "weight_bytes"),
        ] {
            let report = least(case, flag, &[]);
            let layers = report["layers"].as_array().unwrap();
            let needed: usize = parts.iter().map(|part| figure(&report, part)).sum();
            assert!(assert_success(inspect(case, &[flag, &needed.to_string()])).contains("; 0 to spare"));

            let most = layers.iter().map(|layer| figure(layer, cost)).max().unwrap();
            let number = layers.iter().position(|layer| figure(layer, cost) == most).unwrap();
            let (index, operator) = (&layers[number]["index"], layers[number]["operator"].as_str().unwrap());
            let output = inspect(case, &[flag, &(needed - 1).to_string()]);
            let message = String::from_utf8(output.stderr).unwrap();
            for words in [
                format!("needs {needed} bytes of {memory}, 1 over the budget of {}", needed - 1),
                format!("layer {number} (operator {index}, {operator},"),
                format!(": {most} bytes\n"),
                format!("No schedule comes closer than {flag} {needed}."),
            ] {
                assert!(message.contains(&words), "{words:?} is not in: {message}");
            }
            assert_eq!(message.contains("of state"), case != CASE, "{message}");
            assert_eq!(output.status.code(), Some(1));
            assert!(String::from_utf8(output.stdout).unwrap().contains("; 1 too many"));
        }
    }
}

#[test]
fn sizes_are_written_as_in_linker_scripts_and_data_sheets() {
    let ram = figure(&report(&case_file(CASE, "model.tflite"), &["--kernels", "dsp"]), "ram_bytes");
    for (size, bytes) in
        [("64K", 64 << 10), ("64k", 64 << 10), ("64 KB", 64 << 10), ("64KiB", 64 << 10), ("1.5M", 3 << 19)]
    {
        let text = assert_success(inspect(CASE, &["--ram", size])).replace(',', "");
        assert!(text.contains(&format!("; {} to spare", bytes - ram)), "{size}: {text}");
    }
    for size in ["", "lots", "64Q", "99999999E"] {
        let output = inspect(CASE, &["--ram", size]);
        assert_eq!(output.status.code(), Some(2), "{size}");
        assert!(String::from_utf8(output.stderr).unwrap().contains("such as 64K"));
    }
}

#[test]
fn code_is_generated_only_within_budget() {
    let path = case_file(CASE, "model.tflite");
    let report = report(&path, &["--kernels", "dsp"]);
    let [ram, flash] = ["ram_bytes", "flash_bytes"].map(|field| figure(&report, field));
    let generate = |ram, flash| {
        let model = Model::load_with(&path, &Options::new().ram_budget(ram).flash_budget(flash)).unwrap();
        Generated::new("model", &model, KernelSet::Dsp)
    };
    assert!(generate(ram, flash).is_ok());

    let message = generate(1000, 2000).unwrap_err().to_string();
    let output = inspect(CASE, &["--ram", "1000", "--flash", "2000"]);
    assert!(message.contains("bytes of RAM") && message.contains("bytes of flash"), "{message}");
    assert_eq!(String::from_utf8(output.stderr).unwrap(), format!("error: {message}\n"));
}

#[test]
fn a_budget_for_ram_runs_layers_in_bands_with_shared_weights_and_the_same_bits() {
    let (folder, model) = (Folder::new(), digits("digits.tflite"));
    let whole = report(&model, &["--kernels=dsp"]);
    let budget = format!("--ram={}", figure(&whole, "ram_bytes") - 300);
    let banded = report(&model, &["--kernels=dsp", &budget]);
    assert!(whole["bands"] == json!([]) && banded["bands"] != json!([]));
    assert_eq!(banded["macs"], whole["macs"]);
    // Only a band that its layer's kernel does not take has weights of its own.
    assert!(figure(&banded, "weight_bytes") * 10 < figure(&whole, "weight_bytes") * 11);
    let text =
        assert_success(tensorlet("inspect", &model).args(["--kernels=dsp", &budget]).output().unwrap());
    assert!(text.contains("To save RAM, layer"), "{text}");

    let pixels: Vec<_> = (0..4 * 64_u32).map(|at| (at * at / 3) as u8).collect();
    let input = [folder.file("images.npy", &npy("|i1", false, &[4, 8, 8], &pixels))];
    let scores = [&[][..], &["--ram=2000"]].map(|flags| {
        assert_success(folder.run(&model, &input, &[flags, &["--on=reference"]].concat()));
        read_npy(&folder.path("out/output_0.npy"))
    });
    assert_eq!(scores[0], scores[1]);
}

#[test]
fn a_budget_for_flash_gives_up_kernels_and_says_which() {
    let fastest = figure(&report(&case_file(CASE, "model.tflite"), &["--kernels=dsp"]), "flash_bytes");
    let text = assert_success(inspect(CASE, &["--flash", &(fastest - 1).to_string()]));
    assert!(text.contains("To save memory, operator") && text.contains("is faster"), "{text}");
}
