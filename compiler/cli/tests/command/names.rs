//! Names from a model, and paths, stay text wherever they are shown.

use std::fs;
use std::path::PathBuf;

use crate::hostile;
use crate::page::page_of;
use crate::support::{CONV, Folder, assert_success, case_file, report, tensorlet};

const CASE: &str = "signature_names";
const NAME: &str =
    "</style></title><script>\"'&\\*/\n\r\u{1b}[2J\u{9b}\u{7f}\u{202e}\u{2067}\u{200f}\u{61c}größe 名";

/// The case's model, with `NAME` for its input "sound" and its output "mixed".
fn renamed(folder: &Folder, file: &str) -> PathBuf {
    let mut model = fs::read(case_file(CASE, "model.tflite")).unwrap();
    for old in ["sound", "mixed"] {
        hostile::rename(&mut model, old, NAME);
    }
    folder.file(file, &model)
}

#[track_caller]
fn assert_harmless(text: &str) {
    let is_obeyed = |it: char| it.is_control() || "\u{202e}\u{2067}\u{200f}\u{61c}".contains(it);
    assert!(!text.chars().any(|it| it != '\n' && is_obeyed(it)), "{text:?}");
}

#[test]
fn in_the_terminal() {
    let folder = Folder::new();
    let model = renamed(&folder, "model.tflite");
    let mut run = tensorlet("run", &model);
    for input in ["input_0.npy", "input_1.npy"] {
        run.arg("--input").arg(case_file(CASE, input));
    }
    for mut command in [tensorlet("inspect", &model), run] {
        // `run` also notes which file went to which name.
        let output = command.output().unwrap();
        assert!(output.status.success());
        let [text, notes] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_harmless(&notes);
        assert_harmless(&text);
        assert!(text.lines().any(|line| line.contains("<script>") && line.contains("größe 名")), "{text}");
    }
}

#[test]
fn in_json() {
    let folder = Folder::new();
    let model = renamed(&folder, "model.tflite");
    assert_harmless(&assert_success(tensorlet("inspect", &model).arg("--json").output().unwrap()));
    assert!(report(&model, &[])["inputs"].as_array().unwrap().iter().any(|input| input["name"] == NAME));
}

#[test]
#[cfg(unix)]
fn in_the_page() {
    let page = page_of(&renamed(&Folder::new(), "<img src=x>\u{1b}.tflite"));
    assert_harmless(&page);
    assert_eq!(page.matches("&lt;/style&gt;&lt;/title&gt;&lt;script&gt;&quot;'&amp;").count(), 2);
    assert!(page.contains("<h1>&lt;img src=x&gt;\\u{1b}.tflite</h1>") && page.contains("größe 名"));
    assert!(!page.contains("<script") && !page.contains("<img"));
}

#[test]
fn in_errors() {
    let output = tensorlet("inspect", &Folder::new().path("\u{1b}[2J.tflite")).output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_harmless(&message);
    assert!(message.contains("\\u{1b}[2J.tflite"), "{message}");
}

#[test]
#[cfg(unix)]
fn paths_in_every_kind_of_message() {
    let (folder, model) = (Folder::new(), case_file(CONV, "model.tflite"));
    let odd = |end: &str| format!("a\u{1b}[2J\u{200f}\nerror: b{end}");
    folder.file(&odd(".bin"), &[0; 2 * crate::support::SAMPLE_BYTES]);
    for (subcommand, flag, end, words) in [
        ("compile", "--output", "", "Wrote the crate"),
        ("compile", "--output", ".bin", "is not a folder"),
        ("compile", "--core", ".bin", "holds no crate"),
        ("inspect", "--html", ".bin", "is not a page"),
        ("run", "--input", ".bin", "read as 2 samples"),
        ("run", "--input", ".npy", "os error"),
    ] {
        let mut command = tensorlet(subcommand, &model);
        let output = command.args([flag, &odd(end)]).current_dir(folder.path("")).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_harmless(&text);
        assert!(text.contains(r"a\u{1b}[2J\u{200f}\nerror: b") && text.contains(words), "{text}");
    }
}

/// As when a shell's `*.tflite` finds two files.
#[test]
fn in_complaints_about_arguments() {
    let mut command = tensorlet("inspect", &case_file(CONV, "model.tflite"));
    let output = command.arg(NAME).env("CLICOLOR_FORCE", "1").output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_harmless(&message);
    assert!(output.status.code() == Some(2) && message.contains("unexpected argument"), "{message}");
}
