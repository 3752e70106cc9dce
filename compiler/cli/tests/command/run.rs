//! `tensorlet run` on good input, however it is stored.

use crate::support::{CONV, Folder, SAMPLE_BYTES, assert_success, case_file, names_in, npy, read_npy};

/// The shape and data of the first output.
fn output_for(case: &str, input: &[u8], flags: &[&str]) -> (Vec<usize>, Vec<u8>) {
    let folder = Folder::new();
    assert_success(folder.run(&case_file(case, "model.tflite"), &[folder.file("input.npy", input)], flags));
    read_npy(&folder.path("out/output_0.npy"))
}

#[test]
fn writes_the_recorded_outputs_and_nothing_else() {
    let file = |name: &str| case_file("several_inputs_outputs", name);
    for target in ["reference", "cpu"] {
        let (folder, inputs) = (Folder::new(), ["input_0.npy", "input_1.npy"].map(file));
        assert_success(folder.run(&file("model.tflite"), &inputs, &["--on", target]));
        assert_eq!(names_in(&folder.path("out")).len(), 3);
        for name in ["output_0.npy", "output_1.npy", "output_2.npy"] {
            assert_eq!(read_npy(&folder.path("out").join(name)), read_npy(&file(name)), "{name} on {target}");
        }
    }
}

#[test]
fn every_type_of_element_is_read_and_written_exactly() {
    for case in ["movement_bool", "movement_int16", "movement_int32", "movement_int64"] {
        let (folder, file) = (Folder::new(), |name| case_file(case, name));
        assert_success(folder.run(&file("model.tflite"), &["input_0.npy", "input_1.npy"].map(file), &[]));
        assert_eq!(read_npy(&folder.path("out/output_0.npy")), read_npy(&file("output_0.npy")), "{case}");
    }
}

#[test]
fn outputs_have_a_sample_axis_if_the_inputs_do() {
    let [(_, inputs), (_, outputs)] =
        ["input_0.npy", "output_0.npy"].map(|name| read_npy(&case_file(CONV, name)));
    for (shape, samples) in [(&[1, 7, 6, 8][..], 1), (&[1, 1, 7, 6, 8], 1), (&[3, 1, 7, 6, 8], 3)] {
        let bytes = samples * SAMPLE_BYTES;
        let got = output_for(CONV, &npy("|i1", false, shape, &inputs[..bytes]), &[]);
        assert_eq!(got, (shape.to_vec(), outputs[..bytes].to_vec()));
    }
}

#[test]
fn integers_may_be_wider_big_endian_or_in_fortran_order() {
    let ((shape, codes), expected) =
        (read_npy(&case_file(CONV, "input_0.npy")), read_npy(&case_file(CONV, "output_0.npy")));
    for (descr, size) in [("|i1", 1), ("<i2", 2), (">i2", 2), (">i4", 4), ("<i8", 8), (">i8", 8)] {
        let encode = |&code: &u8| {
            let code = i64::from(code.cast_signed());
            if descr.starts_with('>') {
                code.to_be_bytes()[8 - size..].to_vec()
            } else {
                code.to_le_bytes()[..size].to_vec()
            }
        };
        for (fortran_order, codes) in [(false, codes.clone()), (true, column_major(&codes, &shape))] {
            let data: Vec<_> = codes.iter().flat_map(encode).collect();
            let got =
                output_for(CONV, &npy(descr, fortran_order, &shape, &data), &["--integers", "quantized"]);
            assert!(got == expected, "{descr}, Fortran order {fortran_order}");
        }
    }
}

#[test]
fn floats_may_be_wider_or_big_endian() {
    let (shape, data) = read_npy(&case_file("float_io", "input_0.npy"));
    let clean = output_for("float_io", &npy("<f4", false, &shape, &data), &[]);
    let reals = data.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
    for (descr, data) in [
        (">f4", reals.clone().flat_map(f32::to_be_bytes).collect::<Vec<_>>()),
        ("<f8", reals.map(f64::from).flat_map(f64::to_le_bytes).collect()),
    ] {
        assert_eq!(output_for("float_io", &npy(descr, false, &shape, &data), &[]), clean, "{descr}");
    }
}

/// The first axis moves fastest: it interleaves its slices, each of them column-major.
fn column_major(row_major: &[u8], shape: &[usize]) -> Vec<u8> {
    let [first, rest @ ..] = shape else { return row_major.to_vec() };
    let slices: Vec<_> =
        row_major.chunks(row_major.len() / first).map(|slice| column_major(slice, rest)).collect();
    (0..row_major.len()).map(|index| slices[index % first][index / first]).collect()
}
