//! Reads handwritten digits on the emulated Cortex-M4 and on the host.

use std::fs;

use anyhow::{Context, Result, ensure};
use tensorlet_cli::host::HostTarget;
use tensorlet_compiler::Model;

use crate::boards::bench;
use crate::boards::board::M4;
use crate::boards::firmware::Build;
use crate::examples::on_host;
use crate::workspace;

const SIDE: usize = 8;
const FULL_INK: u8 = 16;
/// The first images are one of each digit.
const SHOWN: usize = 10;

type Image = [u8; SIDE * SIDE];

/// What one side made of an image.
#[derive(PartialEq)]
struct Reading {
    digit: usize,
    scores: Vec<i8>,
}

pub fn demo() -> Result<()> {
    let path = workspace::digits_folder().join("digits.tflite");
    let images = fs::read(workspace::digits_folder().join("held_out_images.bin"))?;
    let labels = fs::read(workspace::digits_folder().join("held_out_labels.bin"))?;
    let images: &[Image] = images.as_chunks().0;

    M4.set_up()?;
    eprintln!("Building firmware-examples/digits for {}", M4.triple);
    let log = Build::new("digits").for_target(M4.triple)?.defmt_log(M4)?;
    let on_board = log
        .iter()
        .filter_map(|line| line.strip_prefix("read "))
        .map(parse_reading)
        .collect::<Result<Vec<_>>>()?;
    let on_host = read_on_host(&Model::load(&path)?, images)?;
    let (greeting, verdict) = log.first().zip(log.last()).context("the firmware logged nothing")?;

    println!("\nEmulated Cortex-M4: {greeting}\n");
    draw(&images[..SHOWN]);
    print_row("label", labels.iter().map(|&label| label.into()));
    print_row("M4", on_board.iter().map(|reading| reading.digit));
    print_row("host", on_host.iter().map(|reading| reading.digit));
    println!("\nOn digits that the model was not trained on, the M4 got {verdict}.");

    ensure!(greeting.starts_with("dsp "), "the M4 did not use the DSP kernels");
    ensure!(on_board == on_host, "the M4's scores differ from the host's");
    let correct =
        on_board.iter().zip(&labels).filter(|&(reading, &label)| reading.digit == usize::from(label)).count();
    ensure!(
        correct * 100 >= labels.len() * 95,
        "only {correct} of {} digits were read correctly",
        labels.len()
    );
    println!("All ten scores of all {} images match the host's, bit for bit.\n", images.len());

    println!(
        "One inference, in an image with no logging:\n{}",
        bench::measure(&path, &Default::default(), M4)?
    );
    Ok(())
}

fn parse_reading(line: &str) -> Result<Reading> {
    let (digit, scores) = line.split_once(" from scores ").context("the log has changed its form")?;
    Ok(Reading { digit: digit.parse()?, scores: serde_json::from_str(scores)? })
}

fn read_on_host(model: &Model, images: &[Image]) -> Result<Vec<Reading>> {
    let codes = on_host::input_codes(model)?;
    let pixels =
        |image: &Image| image.map(|ink| codes.quantize(f32::from(ink) / f32::from(FULL_INK))).to_vec();
    let read = |scores: Vec<i8>| {
        let digit = (0..scores.len()).rev().max_by_key(|&digit| scores[digit]).unwrap_or_default();
        Reading { digit, scores }
    };
    let inputs: Vec<_> = images.iter().map(pixels).collect();
    Ok(on_host::outputs(HostTarget::Cpu, model, &inputs)?.into_iter().map(read).collect())
}

/// Draws two rows of pixels to a line, so that they come out square.
fn draw(images: &[Image]) {
    for top in (0..SIDE).step_by(2) {
        let line = |image: &Image| -> String {
            let inked = |row: usize, column: usize| usize::from(image[row * SIDE + column] >= FULL_INK / 2);
            (1..SIDE)
                .map(|column| [' ', '▀', '▄', '█'][inked(top, column) + 2 * inked(top + 1, column)])
                .collect()
        };
        println!("{:7}{}", "", images.iter().map(line).collect::<String>());
    }
}

fn print_row(title: &str, digits: impl Iterator<Item = usize>) {
    println!("{title:6}{}", digits.take(SHOWN).map(|digit| format!("{digit:^7}")).collect::<String>());
}
