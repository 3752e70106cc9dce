//! Classifies a camera's frames. One launch crops, resizes, normalises and quantises each, so the CPU touches no pixel.
//!
//! Standard input holds the frames, one after another. For a model that takes RGB from -1 to 1:
//!
//! ```sh
//! ffmpeg -i /dev/video0 -s 1280x720 -pix_fmt nv12 -f rawvideo - |
//!     cargo run --release -p tensorlet-cuda --features cuda --example camera -- \
//!     model.tflite --width 1280 --height 720 --format nv12 --mean 127.5 --std 127.5
//! ```

mod input;
mod model;
mod stream;

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Parser;
use tensorlet::op::Fit;
use tensorlet::{Allocate, View};
use tensorlet_compiler::Session;

use crate::stream::{Camera, Program};

/// Prints the best class and its score for each frame on standard input.
#[derive(Parser)]
struct Classifier {
    /// A .tflite or .onnx file that takes one image
    model: PathBuf,
    #[command(flatten)]
    camera: Camera,
    /// Also write what the model is given, which `tensorlet run --input` reads
    #[arg(long, value_name = "FILE.bin")]
    save_inputs: Option<PathBuf>,
}

fn main() -> Result<()> {
    let classifier = Classifier::parse();
    classifier.camera.feed(&classifier)
}

impl Program for Classifier {
    fn start<B: Allocate>(&self, backend: B) -> Result<impl FnMut(View<'_, u8, 1, B::Memory>) -> Result<()>> {
        let mut session = Session::load(&self.model, backend)?;
        let [input, output] = model::ports(&session)?;
        let to_model = self.camera.op_for(&input, Fit::Cover)?;
        let mut saved = self.save_inputs.as_ref().map(File::create).transpose().context("--save-inputs")?;

        Ok(move |frame: View<'_, u8, 1, B::Memory>| {
            session.write_frame(0, &to_model, &[frame])?;
            if let Some(file) = &mut saved {
                let mut bytes = vec![0; input.bytes()];
                session.read_input_bytes(0, &mut bytes)?;
                file.write_all(&bytes)?;
            }
            session.run()?;
            let scores = model::read_reals(&mut session, &output)?;
            let class = View::from(&scores[..]).argmax().context("the model gives no scores")?;
            Ok(writeln!(io::stdout(), "{class} {}", scores[class])?)
        })
    }
}
