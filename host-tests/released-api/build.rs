//! Like `src/main.rs`, this changes only with an upgrade step in `CHANGELOG.md`.

use tensorlet_compiler::{Error, Options, build, build_weights, build_with};

fn main() -> Result<(), Error> {
    build("data/mixer.tflite")?;
    build_with("data/stream.tflite", &Options::new().batch(1).ram_budget(4096).flash_budget(4096))?;
    ["sound", "motion", "mixed", "frames", "results"]
        .into_iter()
        .try_for_each(|name| build_weights(format!("data/{name}.npy")))
}
