//! `tensorlet run` on several threads, for one sample's layers and for several samples.

use std::path::PathBuf;

use crate::support::{Folder, assert_refused, assert_success, case_file, npy, read_npy, tensorlet};

/// The recorded array of a case, with its samples repeated to make so many.
fn repeated(case: &str, file: &str, samples: usize) -> (Vec<usize>, Vec<u8>) {
    let (mut shape, data) = read_npy(&case_file(case, file));
    let bytes = data.len() / shape[0] * samples;
    shape[0] = samples;
    (shape, data.into_iter().cycle().take(bytes).collect())
}

/// Saves an array of the type of the case's `file`.
fn saved(folder: &Folder, case: &str, file: &str, (shape, data): (Vec<usize>, Vec<u8>)) -> PathBuf {
    let header = std::fs::read(case_file(case, file)).unwrap();
    let descr = String::from_utf8_lossy(&header[10..40]).split('\'').nth(3).unwrap().to_owned();
    folder.file(file, &npy(&descr, false, &shape, &data))
}

#[test]
fn samples_keep_their_order_whatever_the_jobs() {
    let (folder, case) = (Folder::new(), "residual");
    let inputs = [saved(&folder, case, "input_0.npy", repeated(case, "input_0.npy", 301))];
    for flags in [&[][..], &["--jobs=1"], &["--jobs=3"], &["--jobs=2", "--threads=2"]] {
        assert_success(folder.run(&case_file(case, "model.tflite"), &inputs, flags));
        assert!(
            read_npy(&folder.path("out/output_0.npy")) == repeated(case, "output_0.npy", 301),
            "{flags:?}"
        );
    }
}

#[test]
fn the_error_is_that_of_the_first_sample_that_has_one() {
    const SAMPLES: usize = 400;
    /// This input has four indices among five rows.
    const ROWS: &str = "input_2.npy";
    let (folder, case) = (Folder::new(), "gathers");
    let files =
        (0..).map(|index| format!("input_{index}.npy")).take_while(|file| case_file(case, file).exists());
    let inputs = Vec::from_iter(files.map(|file| {
        let (shape, mut data) = repeated(case, &file, SAMPLES);
        for sample in (350..SAMPLES).filter(|_| file == ROWS) {
            data[16 * sample..][..4].copy_from_slice(&(1000 + sample as i32).to_le_bytes());
        }
        saved(&folder, case, &file, (shape, data))
    }));
    for jobs in ["--jobs=1", "--jobs=4"] {
        assert_refused(folder.run(&case_file(case, "model.tflite"), &inputs, &[jobs]), "1350");
        assert!(!folder.path("out").exists());
    }
}

#[test]
fn a_thread_that_cannot_start_is_an_error_if_it_was_asked_for() {
    let (folder, case) = (Folder::new(), "conv_1d_dynamic_batch");
    // A batch this large makes its layers worth sharing.
    let input = folder.file("x.npy", &npy("|i1", false, &[100, 512, 12, 2], &vec![0; 100 * 512 * 12 * 2]));
    let run = |flags: &[&str]| {
        let mut command = tensorlet("run", &case_file(case, "model.tflite"));
        // No system has room for such a stack.
        command
            .env("RUST_MIN_STACK", (1_u64 << 60).to_string())
            .args(["--batch=512", "--input"])
            .arg(&input)
            .args(flags)
            .output()
            .unwrap()
    };
    assert_refused(run(&["--threads=2"]), "threads: the system refused to start them");
    assert_refused(run(&["--jobs=2"]), "cannot start the threads for --jobs 2");
    assert_success(run(&[]));
}
