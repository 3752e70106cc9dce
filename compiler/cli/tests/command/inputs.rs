//! Inputs as people save them give what clean ones give.

use std::fs;

use tensorlet::{Quantization, f16};
use tensorlet_compiler::Model;

use crate::support::{CONV, Folder, SAMPLE_BYTES, assert_refused, assert_success, case_file, npy, read_npy};

/// The first output, and what was said on standard error.
fn run(case: &str, name: &str, input: &[u8]) -> ((Vec<usize>, Vec<u8>), String) {
    let folder = Folder::new();
    let output = folder.run(&case_file(case, "model.tflite"), &[folder.file(name, input)], &[]);
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{said}");
    (read_npy(&folder.path("out/output_0.npy")), said)
}

fn recorded(case: &str) -> [(Vec<usize>, Vec<u8>); 2] {
    ["input_0.npy", "output_0.npy"].map(|name| read_npy(&case_file(case, name)))
}

fn quantization_of(case: &str) -> Quantization {
    Model::load(case_file(case, "model.tflite")).unwrap().inputs().next().unwrap().quantization().unwrap()
}

#[test]
fn the_batch_axis_and_a_single_channel_may_be_missing() {
    const CASE: &str = "depthwise_one_input_channel";
    let [(_, inputs), (shape, outputs)] = recorded(CASE);
    for all in [&[4, 13, 10, 1][..], &[4, 13, 10], &[4, 1, 13, 10]] {
        let got = run(CASE, "x.npy", &npy("|i1", false, all, &inputs));
        assert_eq!(got, ((shape.clone(), outputs.clone()), String::new()), "{all:?}");
        let (got, _) = run(CASE, "x.npy", &npy("|i1", false, &all[1..], &inputs[..13 * 10]));
        assert_eq!(got, (shape[1..].to_vec(), outputs[..outputs.len() / 4].to_vec()), "{all:?}");
    }
}

#[test]
fn floats_for_a_quantised_input_are_real_values() {
    for (case, is_signed) in [(CONV, true), ("uint8_io", false)] {
        let ([(shape, inputs), expected], codes) = (recorded(case), quantization_of(case));
        // A third of a step off, to either side.
        let reals = inputs.iter().zip([-0.33, 0.33].into_iter().cycle()).map(|(&byte, off)| {
            codes.dequantize(if is_signed { byte.cast_signed().into() } else { i16::from(byte) })
                + off * codes.scale()
        });
        for (descr, data) in [
            ("<f4", reals.clone().flat_map(f32::to_le_bytes).collect::<Vec<_>>()),
            (">f8", reals.map(f64::from).flat_map(f64::to_be_bytes).collect()),
        ] {
            assert_eq!(
                run(case, "x.npy", &npy(descr, false, &shape, &data)),
                (expected.clone(), String::new())
            );
        }
    }
}

#[test]
fn real_values_out_of_range_are_clamped_with_a_warning() {
    let (mut reals, mut codes) =
        (vec![0.0; SAMPLE_BYTES], vec![quantization_of(CONV).zero_point() as u8; SAMPLE_BYTES]);
    reals[..2].copy_from_slice(&[1e300_f64, -1e6]);
    codes[..2].copy_from_slice(&[127, 128]);
    let reals: Vec<_> = reals.into_iter().flat_map(f64::to_le_bytes).collect();
    let (got, said) = run(CONV, "x.npy", &npy("<f8", false, &[7, 6, 8], &reals));
    assert_eq!(got, run(CONV, "x.npy", &npy("|i1", false, &[7, 6, 8], &codes)).0);
    assert!(said.starts_with("warning: ") && said.contains("2 of its 336 values lie outside"), "{said}");
}

#[test]
fn whole_floats_do_for_plain_integers() {
    const CASE: &str = "variable_that_starts_filled";
    let [(shape, inputs), expected] = recorded(CASE);
    let floats =
        inputs.as_chunks().0.iter().flat_map(|&bytes| f64::from(i32::from_le_bytes(bytes)).to_le_bytes());
    assert_eq!(run(CASE, "x.npy", &npy("<f8", false, &shape, &floats.collect::<Vec<_>>())).0, expected);
}

#[test]
fn raw_files_hold_one_sample_or_many() {
    for case in [CONV, "float_io", "uint8_io"] {
        let [(_, inputs), (shape, outputs)] = recorded(case);
        let one = (shape[1..].to_vec(), outputs[..outputs.len() / 4].to_vec());
        assert_eq!(run(case, "x.bin", &inputs[..inputs.len() / 4]), (one, String::new()), "{case}");
        let (got, said) = run(case, "X.RAW", &inputs);
        assert_eq!(got, (shape, outputs), "{case}");
        assert!(said.starts_with("note: ") && said.contains("read as 4 samples"), "{said}");
    }
    assert_eq!(run(CONV, "x.bin", &[0; 8 * SAMPLE_BYTES]).0.0, [8, 1, 7, 6, 8]);
}

#[test]
fn raw_floats_may_be_all_zeros() {
    assert_eq!(run("float_io", "x.bin", &[0; 72 * size_of::<f32>()]).1, "");
}

#[test]
fn a_flat_array_is_told_to_take_the_shape() {
    let folder = Folder::new();
    for shape in [&[SAMPLE_BYTES][..], &[2, SAMPLE_BYTES]] {
        let input = folder.file("x.npy", &npy("|i1", false, shape, &vec![0; shape.iter().product()]));
        assert_refused(folder.run(&case_file(CONV, "model.tflite"), &[input], &[]), "so reshape it");
    }
}

#[test]
fn a_newline_in_the_path_of_a_model_adds_no_line() {
    let folder = Folder::new();
    assert_refused(folder.run(&folder.path("a\nerror: b.tflite"), &[], &[]), r"a\nerror: b.tflite: ");
}

#[test]
fn raw_files_of_any_name_or_look_are_read_when_the_user_says_so() {
    let (folder, model) = (Folder::new(), case_file(CONV, "model.tflite"));
    let like_floats = 0.3_f32.to_le_bytes().repeat(SAMPLE_BYTES);
    let like_a_zip = b"PK\x03\x04".repeat(SAMPLE_BYTES);
    for (name, codes) in
        [("x.bin", &like_floats), ("x.bin", &like_a_zip), ("dump", &vec![7; 4 * SAMPLE_BYTES])]
    {
        let input = [folder.file(name, codes)];
        assert_eq!(folder.run(&model, &input, &[]).status.code(), Some(1));
        assert_success(folder.run(&model, &input, &["--raw"]));
        let (expected, _) = run(CONV, "x.npy", &npy("|i1", false, &[4, 7, 6, 8], codes));
        assert_eq!(read_npy(&folder.path("out/output_0.npy")), expected);
    }
}

#[test]
fn half_floats_give_what_the_same_singles_do() {
    for case in [CONV, "float_io"] {
        let [(shape, _), _] = recorded(case);
        let halves = (0..shape.iter().product()).map(|index: usize| f16::from_f32((index as f32).sin()));
        let singles: Vec<_> = halves.clone().flat_map(|half| half.to_f32().to_le_bytes()).collect();
        let (expected, _) = run(case, "x.npy", &npy("<f4", false, &shape, &singles));
        for (descr, data) in [
            ("<f2", halves.clone().flat_map(f16::to_le_bytes).collect::<Vec<_>>()),
            (">f2", halves.flat_map(f16::to_be_bytes).collect()),
        ] {
            assert_eq!(run(case, "x.npy", &npy(descr, false, &shape, &data)).0, expected, "{case} {descr}");
        }
    }
}

#[test]
fn later_versions_of_the_format_are_read() {
    let file = fs::read(case_file(CONV, "input_0.npy")).unwrap();
    for version in [2, 3] {
        // Their header's length takes four bytes.
        let later = [&file[..6], &[version], &file[7..10], &[0, 0], &file[10..]].concat();
        assert_eq!(run(CONV, "x.npy", &later), (recorded(CONV)[1].clone(), String::new()));
    }
}

#[test]
fn a_npy_file_is_known_by_its_content() {
    let file = fs::read(case_file(CONV, "input_0.npy")).unwrap();
    assert_eq!(run(CONV, "x.bin", &file), (recorded(CONV)[1].clone(), String::new()));
}

#[test]
fn paths_may_have_spaces_commas_and_any_letters() {
    let folder = Folder::new();
    let [model, input] = [("my modèl (1).tflite", "model.tflite"), ("day 1, größe.npy", "input_0.npy")]
        .map(|(name, source)| folder.file(name, &fs::read(case_file(CONV, source)).unwrap()));
    assert_success(folder.run(&model, &[input], &["--trace", folder.path("a b/c d").to_str().unwrap()]));
    for file in ["out/output_0.npy", "a b/c d/layer_0_CONV_2D.npy"] {
        assert_eq!(read_npy(&folder.path(file)), recorded(CONV)[1]);
    }
}
