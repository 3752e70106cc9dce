//! What Cargo is given to build a C library.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Output;

use crate::support::{CONV, Folder, assert_refused, case_file, tensorlet};

/// Compiles with a Cargo that runs `script` in place of a build. Temporary files go to `tmp` in `folder`.
fn compile_with(folder: &Folder, script: &str) -> Output {
    let script =
        format!("#!/bin/sh\n[ \"$1\" = build ] || exec '{}' \"$@\"\n{script}\nexit 1", env!("CARGO"));
    let cargo = folder.file("cargo", script.as_bytes());
    fs::set_permissions(&cargo, fs::Permissions::from_mode(0o755)).unwrap();
    fs::create_dir(folder.path("tmp")).unwrap();
    let mut command = tensorlet("compile", &case_file(CONV, "model.tflite"));
    command
        .arg("--emit=c")
        .current_dir(folder.path(""))
        .env("CARGO", cargo)
        .env("TMPDIR", folder.path("tmp"));
    command.output().unwrap()
}

#[test]
fn its_dependencies_are_locked_at_the_projects_versions() {
    let folder = Folder::new();
    let output = compile_with(&folder, r#"case "$*" in *--locked*) cp Cargo.lock ../..;; esac"#);
    assert_refused(output, "Cargo could not build");
    let (used, tested) =
        (fs::read_to_string(folder.path("Cargo.lock")).unwrap(), include_str!("../../../../../Cargo.lock"));
    let mut checksums = used.lines().filter(|line| line.starts_with("checksum"));
    assert!(used.contains(r#"name = "libm""#) && checksums.all(|line| tested.contains(line)), "{used}");
}

#[test]
fn an_interrupted_build_leaves_nothing() {
    let folder = Folder::new();
    assert_eq!(compile_with(&folder, "kill -INT $PPID").status.signal(), Some(2));
    assert_eq!((folder.path("tmp").read_dir().unwrap().count(), folder.path("model").exists()), (0, false));
}
