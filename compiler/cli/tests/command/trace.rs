//! `tensorlet run --trace`.

use host_tests::cuda_sim;

use crate::support::{Folder, assert_success, case_file, names_in, read_npy, report, tensorlet};

/// A file's name, and its shape and data.
type File = (String, (Vec<usize>, Vec<u8>));

/// In the order of their names.
fn traced(case: &str, target: &str) -> Vec<File> {
    let (folder, mut command) = (Folder::new(), tensorlet("run", &case_file(case, "model.tflite")));
    let recorded = |side: &'static str| {
        (0..)
            .map(move |index| case_file(case, &format!("{side}_{index}.npy")))
            .take_while(|path| path.exists())
    };
    recorded("input").for_each(|input| _ = command.arg("--input").arg(input));
    command
        .args(["--on", target])
        .arg("--trace")
        .arg(folder.path("trace"))
        .arg("--output")
        .arg(folder.path("out"));
    if target == "cuda" {
        command.env("LD_LIBRARY_PATH", cuda_sim::library().with_file_name(""));
    }
    assert_success(command.output().unwrap());
    for output in recorded("output") {
        assert_eq!(
            read_npy(&folder.path("out").join(output.file_name().unwrap())),
            read_npy(&output),
            "{case}"
        );
    }
    let read = |name: String| (name.clone(), read_npy(&folder.path("trace").join(name)));
    names_in(&folder.path("trace")).into_iter().map(read).collect()
}

#[test]
fn every_layer_has_a_file_and_backends_agree_on_it() {
    for case in ["residual", "variables_streaming_buffer", "movement_int8"] {
        let (files, report) = (traced(case, "reference"), report(&case_file(case, "model.tflite"), &[]));
        let layers = report["layers"].as_array().unwrap();
        assert_eq!(files.len(), layers.len(), "{case}");
        for (number, ((name, (shape, _)), layer)) in files.iter().zip(layers).enumerate() {
            assert!(
                name.ends_with(&format!("{number}_{}.npy", layer["operator"].as_str().unwrap())),
                "{name}"
            );
            assert_eq!(serde_json::json!(shape[1..]), layer["output"]["shape"], "{name}");
        }
        assert!(traced(case, "cpu") == files, "{case}");
    }
    #[cfg(target_os = "linux")]
    assert!(traced("residual", "cuda") == traced("residual", "cpu"));
}

#[test]
fn the_last_layer_gives_the_recorded_output() {
    let (_, last) = traced("residual", "cpu").pop().unwrap();
    assert_eq!(last, read_npy(&case_file("residual", "output_0.npy")));
}

#[test]
fn layers_that_write_into_a_concatenation_give_only_their_own_channels() {
    const CASE: &str = "producers_of_a_concatenation";
    let (shape, joined) = read_npy(&case_file(CASE, "output_0.npy"));
    let mut is_traced = vec![false; shape[4]];
    for (_, (shape, part)) in traced(CASE, "cpu") {
        let pixels = || joined.chunks(is_traced.len());
        let is_at = |&start: &usize| pixels().flat_map(|pixel| &pixel[start..][..shape[4]]).eq(&part);
        let starts: Vec<_> = (0..=is_traced.len() - shape[4]).filter(is_at).collect();
        starts.into_iter().for_each(|start| is_traced[start..][..shape[4]].fill(true));
    }
    assert_eq!(is_traced, [true; 17]);
}

#[test]
fn a_loop_has_a_file_for_each_iteration() {
    const CASE: &str = "while_with_rings_and_strides";
    let ((shape, results), layers) = (read_npy(&case_file(CASE, "output_0.npy")), traced(CASE, "cpu"));
    for iteration in 0..shape[1] {
        let rows = results.chunks(shape[2]).skip(iteration).step_by(shape[1]).flatten();
        assert!(layers.iter().any(|(_, (_, values))| rows.clone().eq(values)), "iteration {iteration}");
    }
}

#[test]
fn a_files_number_is_that_of_its_layer_in_inspect_even_after_a_loop() {
    const CASE: &str = "while_with_rings_and_strides";
    let report = report(&case_file(CASE, "model.tflite"), &[]);
    let (layers, mut counted) = (report["layers"].as_array().unwrap(), Vec::new());
    counted.resize(layers.len(), 0);
    for (name, _) in traced(CASE, "cpu") {
        let (number, rest) = name.strip_prefix("layer_").unwrap().split_once('_').unwrap();
        let number: usize = number.parse().unwrap();
        assert!(rest.starts_with(layers[number]["operator"].as_str().unwrap()), "{name}");
        counted[number] += 1;
    }
    assert!(counted.iter().any(|&files| files > 1));
    assert_eq!(counted, Vec::from_iter(layers.iter().map(|layer| layer["iterations"].as_u64().unwrap())));
}

#[test]
fn a_trace_replaces_its_own_files_and_is_never_mixed_with_another() {
    let folder = Folder::new();
    let trace = |case| {
        let flag = format!("--trace={}", folder.path("trace").display());
        folder.run(
            &case_file(case, "model.tflite"),
            &[case_file(case, "input_0.npy")],
            &[&flag, "--state=keep"],
        )
    };
    assert_success(trace("residual"));
    assert_success(trace("residual"));
    assert!(String::from_utf8(trace("lstm_int8").stderr).unwrap().contains("holds another trace's"));
}
