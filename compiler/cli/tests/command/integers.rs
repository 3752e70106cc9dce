//! Numbers that could be raw readings or quantised values, with the digits' pixels of 0 to 16.

use std::fs;

use crate::support::{
    CONV, Folder, SAMPLE_BYTES, assert_refused, assert_success, case_file, digits, npy, read_npy,
};

fn ink() -> Vec<u8> {
    fs::read(digits("held_out_images.bin")).unwrap()[..4 * 64].to_vec()
}

#[test]
fn integers_of_another_type_need_a_flag() {
    let folder = Folder::new();
    for (descr, size) in [("|u1", 1), ("<i2", 2), ("<u2", 2), ("<i4", 4), ("<i8", 8)] {
        let data: Vec<_> =
            ink().into_iter().flat_map(|ink| u64::from(ink).to_le_bytes()[..size].to_vec()).collect();
        let input = folder.file("x.npy", &npy(descr, false, &[4, 8, 8], &data));
        let output = folder.run(&digits("digits.tflite"), &[input], &[]);
        assert_refused(
            output,
            "real values from 0 to 1. Say what the integers are, with --integers real or --integers quantized",
        );
    }
}

#[test]
fn real_integers_give_what_the_same_floats_do() {
    let (folder, model) = (Folder::new(), case_file(CONV, "model.tflite"));
    let readings: Vec<_> = (-1..=1_i8).cycle().take(SAMPLE_BYTES).collect();
    let run = |input, flags: &[&str]| {
        assert_success(folder.run(&model, &[input], flags));
        read_npy(&folder.path("out/output_0.npy"))
    };
    let floats: Vec<_> = readings.iter().copied().map(f32::from).collect();
    let expected = run(folder.floats("x.npy", &[7, 6, 8], &floats), &[]);
    for (descr, size) in [("|i1", 1), ("<i8", 8)] {
        let data: Vec<_> =
            readings.iter().flat_map(|&it| i64::from(it).to_le_bytes()[..size].to_vec()).collect();
        let input = folder.file("x.npy", &npy(descr, false, &[7, 6, 8], &data));
        assert_eq!(run(input.clone(), &["--integers", "real"]), expected);
        assert_ne!(run(input, &["--integers", "quantized"]), expected);
    }
}

#[test]
fn real_values_at_another_scale_are_refused_unless_they_are_to_be_clamped() {
    let (folder, model) = (Folder::new(), digits("digits.tflite"));
    let up_to_255: Vec<_> = ink().into_iter().map(|ink| f32::from(ink) * 255.0 / 16.0).collect();
    for (input, flags) in [
        (folder.floats("a.npy", &[4, 8, 8], &up_to_255), &[][..]),
        (folder.file("b.npy", &npy("|u1", false, &[4, 8, 8], &ink())), &["--integers", "real"]),
    ] {
        let input = [input];
        assert_refused(
            folder.run(&model, &input, flags),
            "range of 0 to 1; scale them as the model was trained",
        );
        assert!(folder.run(&model, &input, &[flags, &["--clamp"]].concat()).status.success());
    }
}

#[test]
fn raw_pixels_that_were_never_quantised_are_refused() {
    let (folder, model) = (Folder::new(), digits("digits.tflite"));
    let pixels = [folder.file("x.bin", &ink()[..64])];
    assert_refused(folder.run(&model, &pixels, &[]), "seems not to be quantised");
    assert_refused(folder.run(&model, &pixels, &["--raw", "--integers", "real"]), "save it with numpy.save");
    assert_success(folder.run(&model, &pixels, &["--raw"]));
    let quantised: Vec<_> = ink()[..64].iter().map(|&ink| (u32::from(ink) * 255 / 16) as u8 ^ 0x80).collect();
    assert_success(folder.run(&model, &[folder.file("y.bin", &quantised)], &[]));
}

#[test]
fn a_value_just_outside_the_range_is_only_clamped() {
    let (folder, model) = (Folder::new(), digits("digits.tflite"));
    let output = folder.run(&model, &[folder.floats("x.npy", &[8, 8], &[1.02; 64])], &[]);
    assert!(output.status.success() && String::from_utf8_lossy(&output.stderr).contains("were clamped"));
}

#[test]
fn real_integers_do_not_mix_with_files_that_may_be_quantised() {
    let (folder, model) = (Folder::new(), case_file("signature_names", "model.tflite"));
    let inputs = [
        folder.file("a.npy", &npy("|i1", false, &[6], &[1; 6])),
        folder.file("b.npy", &npy("<i8", false, &[6], &[0; 48])),
    ];
    assert_refused(folder.run(&model, &inputs, &["--integers", "real"]), "may be quantised already");
    assert!(folder.run(&model, &inputs, &["--integers", "quantized"]).status.success());
}
