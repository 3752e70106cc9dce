//! `tensorlet compile`. The C libraries are built and run among the boards' tests.

#[cfg(unix)]
mod cargo;
mod crates;
mod folders;
mod header;

use std::path::Path;
use std::process::Output;

use crate::support::{CONV, Folder, assert_refused, assert_success, case_file, report, tensorlet};

/// Runs it in `folder`.
fn compile(folder: &Folder, model: &Path, flags: &[&str]) -> Output {
    tensorlet("compile", model).args(flags).current_dir(folder.path("")).output().unwrap()
}

#[test]
fn the_target_and_the_processor_choose_the_kernels() {
    for (flags, kernels) in [
        (&["--target=thumbv6m-none-eabi"][..], "armv6m"),
        (&["--target=thumbv7em-none-eabi"], "dsp"),
        (&["--target=thumbv8m.main-none-eabihf", "--cpu=cortex-m55"], "helium"),
        (&["--target=riscv32imc-unknown-none-elf"], "rv32"),
        (&["--target=aarch64-unknown-linux-gnu", "--cpu=cortex-a78ae"], "neon-dot"),
    ] {
        let folder = Folder::new();
        assert_success(compile(&folder, &case_file(CONV, "model.tflite"), flags));
        let source = std::fs::read_to_string(folder.path("model/src/model.rs")).unwrap();
        assert!(source.contains(&format!("for the {kernels} kernels")), "{flags:?}");
        assert_eq!(report(&case_file(CONV, "model.tflite"), flags)["kernels"], kernels);
    }
}

#[test]
fn a_processor_that_contradicts_the_target_is_refused() {
    let (folder, model) = (Folder::new(), case_file(CONV, "model.tflite"));
    for (target, own, others) in [
        ("thumbv6m-none-eabi", "cortex-m1", &["cortex-m3", "cortex-m23", "cortex-a7"][..]),
        ("thumbv7m-none-eabi", "cortex-m3", &["cortex-m0", "cortex-m23"]),
        ("thumbv7em-none-eabihf", "cortex-m7", &["cortex-m33", "cortex-r5"]),
        ("thumbv8m.base-none-eabi", "cortex-m23", &["cortex-m3"]),
        ("thumbv8m.main-none-eabi", "cortex-m85", &["cortex-m0plus", "cortex-m23", "cortex-m4"]),
        ("armv7r-none-eabi", "cortex-r5", &["cortex-m1", "cortex-a7"]),
        ("riscv32imac-unknown-none-elf", "sifive-e31", &["sifive-e20", "sifive-u74"]),
    ] {
        let flags = |cpu| ["--target", target, "--cpu", cpu];
        assert_success(compile(&folder, &model, &flags(own)));
        for cpu in others {
            assert_refused(compile(&folder, &model, &flags(cpu)), "contradicts --target");
        }
    }
    let flags = ["--target=thumbv7em-none-eabi", "--cpu=cortex-m33"];
    assert_refused(tensorlet("inspect", &model).args(flags).output().unwrap(), "contradicts --target");
}

#[test]
fn bad_flags_are_named_and_nothing_is_written() {
    let (folder, model) = (Folder::new(), case_file(CONV, "model.tflite"));
    let not_the_core = format!("--core={}", env!("CARGO_MANIFEST_DIR"));
    for (flags, words) in [
        (&["--target=cortex-m4"][..], r#"Rust has no target "cortex-m4""#),
        (&["--target=armebv7r-none-eabi"], "is big-endian"),
        (&["--target=thumbv7em-none-eabi", "--cpu=m4"], r#"has no processor "m4""#),
        (&["--cpu=cortex-m4x"], "give the --target that has it"),
        (&["--target=thumbv7em-none-eabi", "--cpu=cortex-m0plus"], "it takes thumbv6m-none-eabi"),
        (&["--target=thumbv8m.main-none-eabihf", "--cpu=cortex-m4"], "it takes thumbv7em-none-eabihf"),
        (&["--fpu", "--cpu=cortex-m4", "--target=thumbv7em-none-eabi"], "--fpu is for C"),
        (&["--fpu", "--cpu=cortex-m3", "--target=thumbv7m-none-eabi", "--emit=c"], "--fpu is for Arm cores"),
        (&["--ram=10"], "over the budget of 10"),
        (&["--name=fn"], "Rust has taken it"),
        (&["--name=signal", "--emit=c"], "signal.h or libsignal.a would hide the C library's own"),
        (&["--name=m", "--emit=c"], "would hide the C library's own"),
        (&["--name=../a"], r#""../a" cannot be a name"#),
        (&["--name="], r#""" cannot be a name"#),
        (&["--weights-section=\")] x"], "cannot name a section"),
        (&["--core=absent"], "absent holds no crate"),
        (&[&not_the_core], "is not the tensorlet crate"),
        (&["--core=core", "--emit=c"], "--core is for Rust"),
        (&["--batch=3"], "its batch is fixed"),
    ] {
        assert_refused(compile(&folder, &model, flags), words);
        assert_eq!(folder.path("").read_dir().unwrap().count(), 0, "{flags:?}");
    }
}

#[test]
fn the_examples_of_crates_in_the_help_run() {
    let folder = Folder::new();
    let model = folder.file("model.tflite", &std::fs::read(case_file(CONV, "model.tflite")).unwrap());
    let help = assert_success(compile(&folder, &model, &["--help"]));
    let examples = help.lines().filter_map(|line| line.strip_prefix("  tensorlet compile model.tflite "));
    for flags in examples.filter(|flags| !flags.contains("--emit c")) {
        assert_success(compile(&folder, &model, &Vec::from_iter(flags.split(' '))));
    }
    assert!(folder.path("kws/tensorlet").exists() && folder.path("model/Cargo.toml").exists());
}

#[test]
fn the_file_gives_the_name_if_it_can() {
    let (folder, bytes) = (Folder::new(), std::fs::read(case_file(CONV, "model.tflite")).unwrap());
    assert_success(compile(&folder, &folder.file("Wake word (v2).tflite", &bytes), &[]));
    assert!(folder.path("wake_word_v2/Cargo.toml").exists());
    for file in ["2d.tflite", "type.tflite", "größe.tflite"] {
        assert_refused(compile(&folder, &folder.file(file, &bytes), &[]), "give the model a --name");
    }
}
