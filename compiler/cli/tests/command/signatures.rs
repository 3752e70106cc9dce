//! Which of a model's signatures runs. For ones, `decode` comes first and gives -3, and `serving_default` gives 2.

use std::fs;
use std::path::PathBuf;

use serde_json::json;
use tensorlet_compiler::{Model, Options};

use crate::hostile::rename;
use crate::support::{
    CONV, Folder, assert_refused, assert_success, case_file, report, tensorlet, test_model,
};

const MODEL: &str = "two_signatures";

/// The model, with `serving_default` under another name.
fn without_default(folder: &Folder) -> PathBuf {
    let mut file = fs::read(test_model(MODEL)).unwrap();
    rename(&mut file, "serving_default", "encode\x1b");
    folder.file("model.tflite", &file)
}

#[test]
fn serving_default_runs_unless_another_is_chosen() {
    for (flags, expected) in [(&[][..], 2.0), (&["--signature", "decode"], -3.0)] {
        let folder = Folder::new();
        assert_success(folder.run(&test_model(MODEL), &[folder.floats("x.npy", &[4], &[1.0; 4])], flags));
        assert_eq!(folder.float_output(0).1, [expected; 4]);
    }
}

#[test]
fn without_a_default_it_asks() {
    let folder = Folder::new();
    let (model, input) = (without_default(&folder), folder.floats("x.npy", &[4], &[1.0; 4]));
    for output in [
        folder.run(&model, &[input], &[]),
        folder.compile(&model, &[]),
        tensorlet("bench", &model).output().unwrap(),
        tensorlet("inspect", &model).args(["--flash", "1M"]).output().unwrap(),
    ] {
        assert_refused(output.clone(), r#"["decode", "encode\u{1b}"]"#);
        assert_refused(output, "--signature NAME, or `Options::signature`");
    }
    assert_success(folder.compile(&model, &["--signature", "decode"]));
}

#[test]
fn a_signature_that_is_not_there_is_refused() {
    for (model, words) in [
        (test_model(MODEL), r#"no signature "train"; it has ["decode", "serving_default"]"#),
        (case_file(CONV, "model.tflite"), "has no signatures"),
    ] {
        let message = Model::load_with(model, &Options::new().signature("train")).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn inspect_lists_them() {
    let got = report(&test_model(MODEL), &[]);
    assert_eq!(
        (&got["signatures"], &got["signature"]),
        (&json!(["decode", "serving_default"]), &json!("serving_default"))
    );

    let text = assert_success(tensorlet("inspect", &without_default(&Folder::new())).output().unwrap());
    assert!(text.contains(r#"the signature "decode", of ["decode", "encode\u{1b}"]"#), "{text}");
    assert!(text.contains("need --signature"), "{text}");
}
