//! Finds objects in a camera's frames, and prints their boxes in the frame's own pixels.
//!
//! The model's output is `[1, 4 + classes, boxes]`, as YOLOv8's is in ONNX: each box's centre, width and height in
//! the input's pixels, and then its scores.
//!
//! ```sh
//! ffmpeg -i /dev/video0 -s 1280x720 -pix_fmt nv12 -f rawvideo - |
//!     cargo run --release -p tensorlet-cuda --features cuda --example detect -- \
//!     detector.onnx --half --width 1280 --height 720 --format nv12 --mean 0 --std 255
//! ```

mod input;
mod model;
mod stream;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::Parser;
use tensorlet::op::{Fit, Suppression};
use tensorlet::{Allocate, Backend, Cpu, Tensor, View};
use tensorlet_compiler::{HostMemory, Options, Precision, Session};

use crate::stream::{Camera, Program};

const MOST_OF_A_CLASS: usize = 100;

/// Prints a line for each object: the frame's number, the class, the score, and the left, top, right and bottom.
#[derive(Parser)]
struct Detector {
    /// A .onnx or .tflite file that takes one image, and gives [1, 4 + classes, boxes] in its pixels
    model: PathBuf,
    #[command(flatten)]
    camera: Camera,
    /// Run a float model in f16, on tensor cores
    #[arg(long, conflicts_with = "cpu")]
    half: bool,
    /// The least score of an object
    #[arg(long, default_value_t = 0.25)]
    min_score: f32,
    /// The intersection over union above which two boxes of a class are one object
    #[arg(long, default_value_t = 0.45)]
    max_overlap: f32,
}

struct Object {
    class: usize,
    score: f32,
    /// Left, top, right and bottom, in the input's pixels.
    edges: [f32; 4],
}

fn main() -> Result<()> {
    let detector = Detector::parse();
    detector.camera.feed(&detector)
}

impl Program for Detector {
    fn start<B: Allocate>(&self, backend: B) -> Result<impl FnMut(View<'_, u8, 1, B::Memory>) -> Result<()>> {
        let options = if self.half { Options::new().precision(Precision::F16) } else { Options::new() };
        let mut session = Session::load_with(&self.model, backend, &options)?;
        let [input, output] = model::ports(&session)?;
        let boxes = match *output.shape() {
            // With fewer boxes than rows, it is most likely transposed, as YOLOv5's is.
            [1, rows @ (5..), boxes] if boxes >= rows => boxes,
            _ => bail!("the model gives {output}, which is not [1, 4 + classes, boxes]"),
        };
        let (to_model, mut number) = (self.camera.op_for(&input, Fit::Letterbox { fill: 114 })?, 0);

        Ok(move |frame: View<'_, u8, 1, B::Memory>| {
            session.write_frame(0, &to_model, &[frame])?;
            session.run()?;
            for Object { class, score, edges } in
                self.objects(&model::read_reals(&mut session, &output)?, boxes)?
            {
                let [left, top, right, bottom] = to_model.box_in_frame(edges)?;
                writeln!(
                    io::stdout(),
                    "{number} {class} {score:.2} {left:.1} {top:.1} {right:.1} {bottom:.1}"
                )?;
            }
            number += 1;
            Ok(())
        })
    }
}

impl Detector {
    /// Keeps the best of each cluster of boxes, class by class.
    fn objects(&self, output: &[f32], boxes: usize) -> Result<Vec<Object>> {
        let (shapes, scores) = output.split_at(4 * boxes);
        ensure!(
            shapes.iter().any(|&length| length > 2.0),
            "the model's boxes seem to go from 0 to 1, and must be in pixels"
        );
        let edges = Vec::from_iter((0..boxes).map(|index| {
            let [x, y, width, height] = [0, 1, 2, 3].map(|row| shapes[row * boxes + index]);
            [x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0]
        }));
        let (classes, suppression) =
            (scores.len() / boxes, Suppression::new(self.max_overlap).min_score(self.min_score));
        let mut kept = vec![[0_i32; MOST_OF_A_CLASS]; classes];
        Cpu::new().suppress(
            &suppression,
            &Tensor::from_slice(edges.as_flattened(), [boxes, 4])?,
            &Tensor::from_slice(scores, [classes, boxes])?,
            &mut Tensor::from_mut_slice(kept.as_flattened_mut(), [classes, MOST_OF_A_CLASS])?,
            &mut HostMemory::new(suppression.scratch_bytes(classes, boxes)).view_mut(),
        )?;

        let mut objects = Vec::new();
        for (class, indices) in kept.into_iter().enumerate() {
            for index in indices.into_iter().map_while(|index| usize::try_from(index).ok()) {
                objects.push(Object { class, score: scores[class * boxes + index], edges: edges[index] });
            }
        }
        Ok(objects)
    }
}
