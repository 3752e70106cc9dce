//! Runs the hand-written network on the emulated Cortex-M4, and checks its log.

use anyhow::{Context, Result, ensure};

use crate::boards::board::M4;
use crate::boards::firmware::Build;

/// Seven windows of 64 samples, against a cosine and a sine for each of four tones.
const TRACE: [&str; 5] = [
    "contract [[7, 64], [64, 8]] -> [7, 8], 3584 MACs",
    "unary [[7, 8]] -> [7, 8], 0 MACs",
    "reduce [[7, 4, 2]] -> [4], 0 MACs",
    "softmax [[4]] -> [4], 0 MACs",
    "find [[4]] -> [], 0 MACs",
];
const TONES_HZ: [f32; 4] = [440.0, 660.0, 880.0, 1320.0];

pub fn check() -> Result<()> {
    let log = Build::new("hand-written").for_target(M4.triple)?.defmt_log(M4)?;
    println!("{}", log.join("\n"));
    ensure!(log.len() == TRACE.len() + TONES_HZ.len(), "the log has {} lines", log.len());

    let (trace, verdicts) = log.split_at(TRACE.len());
    ensure!(trace == TRACE, "the trace is not {TRACE:#?}");
    for (tone, (hertz, verdict)) in TONES_HZ.into_iter().zip(verdicts).enumerate() {
        let tensor = verdict
            .strip_prefix(&format!("played {hertz:?} Hz, heard {hertz:?} Hz from "))
            .with_context(|| format!("{hertz} Hz was not heard"))?;
        let probabilities: [f32; TONES_HZ.len()] = serde_json::from_str(tensor)?;
        ensure!((probabilities.iter().sum::<f32>() - 1.0).abs() < 1e-5, "{tensor} does not sum to 1");
        ensure!(probabilities[tone] > 0.9, "{hertz} Hz was hardly heard");
    }
    Ok(())
}
