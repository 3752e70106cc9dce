//! `tensorlet inspect --html`.

use std::fs;
use std::path::Path;

use tensorlet_cli::text::grouped;

use crate::support::{CONV, Folder, assert_refused, assert_success, case_file, report, tensorlet};

pub fn page_of(model: &Path) -> String {
    let folder = Folder::new();
    assert_success(tensorlet("inspect", model).arg("--html").arg(folder.path("a b.html")).output().unwrap());
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 1);
    fs::read_to_string(folder.path("a b.html")).unwrap()
}

/// The left, top, width and height of each rectangle of a class.
fn rectangles(page: &str, class: &str) -> Vec<[f64; 4]> {
    let attributes = |tag: &str| {
        ["x", "y", "width", "height"].map(|name| {
            tag.split_once(&format!(" {name}=\"")).unwrap().1.split('"').next().unwrap().parse().unwrap()
        })
    };
    page.split(&format!("<rect class=\"{class}")).skip(1).map(attributes).collect()
}

#[test]
fn it_has_every_layer_and_fetches_nothing() {
    for case in [CONV, "residual", "lstm_int8", "movement_bool", "zeros_like_int8"] {
        let path = case_file(case, "model.tflite");
        let (page, report) = (page_of(&path), report(&path, &[]));
        let layers = report["layers"].as_array().unwrap();
        let rows: Vec<_> = page.split("<tr id=\"layer-").skip(1).collect();
        assert_eq!(rows.len(), layers.len(), "{case}");
        for (row, layer) in rows.iter().zip(layers) {
            assert!(row.contains(layer["operator"].as_str().unwrap()), "{row}");
            assert!(row.contains(&format!(">{}<", grouped(&layer["live_bytes"]))), "{row}");
        }
        let costs =
            layers.iter().flat_map(|layer| ["macs", "weight_bytes", "live_bytes"].map(|cost| &layer[cost]));
        assert_eq!(rectangles(&page, "bar").len(), costs.filter(|&cost| cost != 0).count(), "{case}");
        for text in ["<script", "<link", " src=", "url(", "@import", "://", "NaN", "\"inf\""] {
            assert!(!page.contains(text), "{case} has {text}");
        }
        assert_eq!(page.matches("href=").count(), page.matches("href=\"#layer-").count());
    }
}

#[test]
fn the_arena_is_drawn_to_scale() {
    let page = page_of(&case_file("fully_connected_per_channel", "model.tflite"));
    let [input, output] = ["block input", "block dense"].map(|class| rectangles(&page, class)[0]);
    let report = report(&case_file("fully_connected_per_channel", "model.tflite"), &[]);
    let [inputs, outputs] =
        [&report["inputs"][0], &report["layers"][0]["output"]].map(|it| it["shape"][1].as_f64().unwrap());
    assert!((input[3] / output[3] - inputs / outputs).abs() < 0.01, "{input:?} {output:?}");
    // Both are alive while the first layer runs, and they share no byte.
    assert!(input[0] < output[0] && output[0] < input[0] + input[2]);
    assert!(input[1] + input[3] <= output[1] + 0.01 || output[1] + output[3] <= input[1] + 0.01);
}

#[test]
fn a_model_over_budget_still_gets_its_page() {
    let folder = Folder::new();
    let mut command = tensorlet("inspect", &case_file(CONV, "model.tflite"));
    let output = command.args(["--ram", "100", "--html"]).arg(folder.path("a.html")).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(fs::read_to_string(folder.path("a.html")).unwrap().contains(" over the budget of 100 B"));
}

#[test]
fn it_replaces_its_own_page_and_no_other() {
    let (folder, model) = (Folder::new(), case_file(CONV, "model.tflite"));
    let write = |file| tensorlet("inspect", &model).arg("--html").arg(folder.path(file)).output().unwrap();
    assert_success(write("own.html"));
    assert_success(write("own.html"));
    let theirs = b"<!DOCTYPE html><title>My site</title>";
    let file = folder.file("index.html", theirs);
    assert_refused(write("index.html"), "is not a page that this command wrote");
    assert_eq!(fs::read(file).unwrap(), theirs);
}

#[test]
fn it_replaces_neither_the_model_nor_a_folder() {
    let (folder, bytes) = (Folder::new(), fs::read(case_file(CONV, "model.tflite")).unwrap());
    let model = folder.file("model.tflite", &bytes);
    for (file, words) in
        [(folder.path("./model.tflite"), "is not a page"), (folder.path(""), "not a plain file")]
    {
        let output = tensorlet("inspect", &model).arg("--html").arg(file).output().unwrap();
        assert!(String::from_utf8(output.stderr).unwrap().contains(words));
        assert_eq!((output.status.code(), fs::read(&model).unwrap()), (Some(1), bytes.clone()));
    }
}
