//! Runs the motion classifier on the emulated Cortex-M4, and checks its log against the host.

use std::fs;

use anyhow::{Context, Result, ensure};
use tensorlet_cli::host::HostTarget;
use tensorlet_compiler::Model;

use crate::boards::board::M4;
use crate::boards::firmware::Build;
use crate::examples::on_host;
use crate::workspace;

const WINDOW: usize = 128;
const HOP: usize = 32;
const STEPS_PER_G: f32 = 8192.0;
/// What `train_motion.py` counts on tflite-micro: the windows that it gets right, and all of them.
const ON_TFLM: (usize, usize) = (1350, 1529);

type Frame = [u8; 6];
type Scores = Vec<i8>;

pub fn check() -> Result<()> {
    let log = Build::new("motion").for_target(M4.triple)?.defmt_log(M4)?;
    let on_board = log
        .iter()
        .filter_map(|line| line.split_once(", from scores "))
        .map(|(_, scores)| serde_json::from_str(scores))
        .collect::<Result<Vec<Scores>, _>>()?;
    let faults = log.iter().filter(|line| line.starts_with("cannot read the accelerometer")).count();
    let verdict = log.last().context("the firmware logged nothing")?;
    println!("{verdict}, through {faults} bus errors");

    ensure!(faults > 0, "no bus error was reported");
    ensure!(on_board == scores_on_host()?, "the M4's scores differ from the host's");
    let (correct, windows) = ON_TFLM;
    ensure!(
        *verdict == format!("{correct} of {windows} windows correct"),
        "tflite-micro gets {correct} of {windows} right"
    );
    Ok(())
}

/// It cuts the windows straight from the file, with none of the core's sensor code.
fn scores_on_host() -> Result<Vec<Scores>> {
    let folder = workspace::root().join("firmware-examples/motion/model");
    let model = Model::load(folder.join("motion.tflite"))?;
    let codes = on_host::input_codes(&model)?;

    let file = fs::read(folder.join("held_out_recordings.bin"))?;
    let (mut recordings, mut inputs) = (&file[..], Vec::new());
    while let [_label, low, high, rest @ ..] = recordings {
        let frames: &[Frame] = &rest.as_chunks().0[..u16::from_le_bytes([*low, *high]).into()];
        recordings = &rest[size_of_val(frames)..];
        for window in frames.windows(WINDOW).step_by(HOP) {
            let samples = window.as_flattened().as_chunks().0.iter().copied().map(i16::from_le_bytes);
            inputs.push(samples.map(|sample| codes.quantize(f32::from(sample) / STEPS_PER_G)).collect());
        }
    }
    on_host::outputs(HostTarget::Cpu, &model, &inputs)
}
