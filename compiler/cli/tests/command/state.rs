//! `--state`, for a fused LSTM over several steps.

use serde_json::json;

use crate::support::{Folder, assert_refused, assert_success, case_file, npy, read_npy, report, tensorlet};

const LSTM: &str = "lstm_int8";

#[test]
fn building_and_several_samples_need_the_choice() {
    let (folder, model) = (Folder::new(), case_file(LSTM, "model.tflite"));
    for output in [folder.compile(&model, &[]), folder.run(&model, &[case_file(LSTM, "input_0.npy")], &[])] {
        assert_refused(output.clone(), "--state reset");
        assert_refused(output, "--state keep");
    }
    assert!(!folder.path("crate").exists() && !folder.path("out").exists());
    assert_success(folder.compile(&model, &["--state", "reset"]));
}

#[test]
fn inspect_and_bench_do_not() {
    let model = case_file(LSTM, "model.tflite");
    assert_success(tensorlet("bench", &model).args(["--seconds", "0"]).output().unwrap());
    let (undecided, reset) = (report(&model, &[]), report(&model, &["--state", "reset"]));
    assert_eq!((&undecided["missing_options"], &reset["missing_options"]), (&json!(["state"]), &json!([])));
    assert!(undecided["state_bytes"] != 0 && reset["state_bytes"] == 0);
}

#[test]
fn keep_gives_the_recording_and_reset_gives_each_sample_alone() {
    let (folder, model, input) =
        (Folder::new(), case_file(LSTM, "model.tflite"), case_file(LSTM, "input_0.npy"));
    let run = |input, flags: &[&str]| {
        assert_success(folder.run(&model, &[input], flags));
        read_npy(&folder.path("out/output_0.npy")).1
    };
    let kept = run(input.clone(), &["--state", "keep"]);
    assert_eq!(kept, read_npy(&case_file(LSTM, "output_0.npy")).1);

    let (shape, samples) = read_npy(&input);
    let alone = samples
        .chunks(samples.len() / shape[0])
        .flat_map(|sample| run(folder.file("one.npy", &npy("|i1", false, &shape[1..], sample)), &[]));
    let reset = run(input, &["--state", "reset"]);
    assert!(reset == alone.collect::<Vec<_>>() && reset != kept);
}
