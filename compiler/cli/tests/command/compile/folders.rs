//! The output appears whole or not at all, and costs the user no file.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::compile;
use crate::support::{CONV, Folder, assert_refused, assert_success, case_file, tensorlet};

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files = |path: PathBuf| match path.is_dir() {
        true => contents(&path),
        false => [(path.clone(), fs::read(path).unwrap())].into(),
    };
    paths.flat_map(files).collect()
}

#[test]
fn a_second_run_replaces_its_own_files_and_no_others() {
    let (folder, core) = (Folder::new(), concat!("--core=", env!("CARGO_MANIFEST_DIR"), "/../../core"));
    let [old, new] = [CONV, "residual"].map(|case| case_file(case, "model.tflite"));
    let own = || [folder.file("model/Cargo.lock", b"mine"), folder.file("model/src/notes.txt", b"mine too")];

    assert_success(compile(&folder, &new, &[core]));
    own();
    let expected = contents(&folder.path(""));
    fs::remove_dir_all(folder.path("model")).unwrap();

    assert_success(compile(&folder, &old, &[]));
    own();
    assert!(folder.path("model/tensorlet/src/lib.rs").exists());
    assert_success(compile(&folder, &new, &[core]));
    assert!(contents(&folder.path("")) == expected);
}

#[test]
fn a_file_in_the_way_stops_everything() {
    let model = case_file(CONV, "model.tflite");
    for (file, emit, words) in [
        ("Cargo.toml", "rust", "Cargo.toml is in the way"),
        ("model.h", "c", "model.h is in the way"),
        ("libmodel.a", "c", "libmodel.a is in the way"),
        // Found only once other files have been staged.
        ("tensorlet", "rust", "cannot write to"),
    ] {
        let folder = Folder::new();
        let expected = [(folder.file(file, b"mine"), b"mine".to_vec())].into();
        assert_refused(compile(&folder, &model, &["--output=.", "--emit", emit]), words);
        assert_eq!(contents(&folder.path("")), expected);
        assert_eq!(folder.path("").read_dir().unwrap().count(), 1, "a folder was left beside {file}");
    }
}

#[test]
#[cfg(unix)]
fn a_link_in_place_of_an_earlier_file_is_the_users() {
    for file in ["model/src/lib.rs", "model/.model.tensorlet"] {
        let (folder, model) = (Folder::new(), case_file(CONV, "model.tflite"));
        assert_success(compile(&folder, &model, &[]));
        fs::remove_file(folder.path(file)).unwrap();
        std::os::unix::fs::symlink(folder.file("notes", b"mine"), folder.path(file)).unwrap();
        assert_refused(compile(&folder, &model, &[]), &format!("{file} is in the way"));
        assert_eq!(fs::read(folder.path(file)).unwrap(), b"mine");
    }
}

#[test]
fn a_file_that_the_user_has_changed_is_theirs() {
    let (folder, model) = (Folder::new(), case_file(CONV, "model.tflite"));
    assert_success(compile(&folder, &model, &[]));
    folder.file("model/Cargo.toml", b"mine");
    let before = contents(&folder.path(""));
    assert_refused(compile(&folder, &model, &[]), "Cargo.toml is in the way");
    assert!(contents(&folder.path("")) == before);
}

#[test]
fn a_list_of_names_without_digests_is_read() {
    let folder = Folder::new();
    folder.file(".model.tensorlet", b"Cargo.toml\nstale.rs\n");
    let [manifest, stale] = ["Cargo.toml", "stale.rs"].map(|name| folder.file(name, b"old"));
    assert_success(compile(&folder, &case_file(CONV, "model.tflite"), &["--output=."]));
    assert!(fs::read(manifest).unwrap() != b"old" && !stale.exists());
}

#[test]
fn one_model_does_not_replace_another() {
    let (folder, model) = (Folder::new(), case_file(CONV, "model.tflite"));
    assert_success(compile(&folder, &model, &["--output=a/b", "--name=first"]));
    let before = contents(&folder.path(""));
    assert_refused(compile(&folder, &model, &["--output=a/b", "--name=second"]), "is in the way");
    assert_refused(compile(&folder, &model, &["--output=a/b/Cargo.toml"]), "is not a folder");
    assert!(contents(&folder.path("")) == before);
}

#[test]
fn a_failed_build_leaves_no_header() {
    let folder = Folder::new();
    let mut command = tensorlet("compile", &case_file(CONV, "model.tflite"));
    command.arg("--emit=c").current_dir(folder.path("")).env("CARGO", folder.path("absent"));
    assert_refused(command.output().unwrap(), "cannot run cargo");
    assert!(!folder.path("model").exists());
}

#[test]
fn other_line_ends_are_no_edit() {
    let (folder, model) = (Folder::new(), case_file(CONV, "model.tflite"));
    assert_success(compile(&folder, &model, &[]));
    for file in ["model/Cargo.toml", "model/.model.tensorlet"] {
        folder.file(file, fs::read_to_string(folder.path(file)).unwrap().replace('\n', "\r\n").as_bytes());
    }
    assert_success(compile(&folder, &model, &[]));
}
