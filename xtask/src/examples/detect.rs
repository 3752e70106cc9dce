//! Tests the detector example, on NV12 frames with rectangles at known places.

use anyhow::{Result, ensure};

use crate::examples::camera::{PLACES, run};
use crate::workspace;

const WIDTH: usize = 160;
const HEIGHT: usize = 90;
const PITCH: usize = 192;
/// Y, U and V of red, green and blue in BT.601, which are the model's classes.
const COLORS: [[u8; 3]; 3] = [[81, 90, 240], [145, 54, 34], [41, 240, 110]];
/// For each frame, the class and the left, top, right and bottom of its rectangles, in the order of their classes.
const SCENES: [&[(usize, [usize; 4])]; 3] =
    [&[(0, [10, 8, 44, 36]), (2, [112, 50, 150, 84])], &[], &[(1, [66, 40, 94, 76])]];
/// In the frame's pixels, of which more than three make one of the model's.
const TOLERANCE: f32 = 1.5;

pub fn check() -> Result<()> {
    let (program, model) =
        (workspace::example("detect")?, workspace::root().join("host-tests/models/rectangles.onnx"));
    let frames = SCENES.map(painted).concat();
    let wanted = Vec::from_iter(
        SCENES.iter().enumerate().flat_map(|(frame, it)| it.iter().map(move |it| (frame, *it))),
    );
    for (place, flag) in PLACES.into_iter().chain([("Simulated Orin", " --half")]) {
        let flags = format!(
            "--format=nv12 --width={WIDTH} --height={HEIGHT} --pitch={PITCH} --mean=0 --std=255{flag}"
        );
        let printed = run(&program, &model, flags.split(' '), &frames)?.printed_on(place)?;
        ensure!(printed.lines().count() == wanted.len(), "on {place}{flag}, it printed {printed:?}");
        for (line, &(frame, (class, edges))) in printed.lines().zip(&wanted) {
            let got = line.split(' ').map(str::parse).collect::<Result<Vec<f32>, _>>()?;
            let is_near = (0..4).all(|edge| (got[3 + edge] - edges[edge] as f32).abs() <= TOLERANCE);
            ensure!(
                got[..2] == [frame as f32, class as f32] && is_near,
                "on {place}{flag}, {line} is not {edges:?}"
            );
        }
        println!("on {place}{flag}: {} rectangles found where they are", wanted.len());
    }
    Ok(())
}

fn painted(scene: &[(usize, [usize; 4])]) -> Vec<u8> {
    let mut bytes = vec![128; PITCH * HEIGHT * 3 / 2];
    for &(class, [left, top, right, bottom]) in scene {
        for (y, x) in (top..bottom).flat_map(|y| (left..right).map(move |x| (y, x))) {
            bytes[y * PITCH + x] = COLORS[class][0];
            bytes[(HEIGHT + y / 2) * PITCH + x] = COLORS[class][1 + x % 2];
        }
    }
    bytes
}
