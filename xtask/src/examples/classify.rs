//! Tests the example that classifies a stream of frames.

use std::fs;

use anyhow::{Result, ensure};
use host_tests::cuda_sim;

use crate::examples::on_host;
use crate::workspace;

const FRAMES: usize = 9;
const PIXELS: usize = 64;

/// It reads the right digits on the stand-in driver, and with no GPU.
pub fn check() -> Result<()> {
    let (shell, digits) = (workspace::shell("")?, workspace::digits_folder());
    let model = tensorlet_compiler::Model::load(digits.join("digits.tflite"))?;
    let codes = on_host::input_codes(&model)?;
    let pixels = fs::read(digits.join("held_out_images.bin"))?;
    let frames: Vec<_> = pixels[..FRAMES * PIXELS]
        .iter()
        .map(|&ink| codes.quantize::<i8>(f32::from(ink) / 16.0).cast_unsigned())
        .collect();
    let labels: String = fs::read(digits.join("held_out_labels.bin"))?[..FRAMES]
        .iter()
        .map(|label| format!("{label}\n"))
        .collect();

    let program = workspace::example("classify")?;
    let driver = cuda_sim::library().with_file_name("");
    for (variable, value, place) in
        [("LD_LIBRARY_PATH", driver, "Simulated Orin"), ("CUDA_VISIBLE_DEVICES", "".into(), "the CPU")]
    {
        let run = shell
            .cmd(&program)
            .arg(digits.join("digits.tflite"))
            .env(variable, value)
            .stdin(&frames)
            .quiet()
            .output()?;
        let [printed, said] = [&run.stdout, &run.stderr].map(|text| String::from_utf8_lossy(text));
        ensure!(
            said.contains(&format!("running on {place}")) && printed == labels,
            "on {place}, it printed {printed:?} and {said:?}"
        );
        println!("on {place}: {FRAMES} digits read");
    }
    Ok(())
}
