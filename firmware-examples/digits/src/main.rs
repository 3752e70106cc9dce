//! Reads handwritten digits that the model was not trained on, and logs them through defmt.

#![no_std]
#![no_main]

use cortex_m as _;
use defmt_semihosting as _;
use static_cell::ConstStaticCell;
use tensorlet::KernelSet;

mod digits {
    tensorlet::include_model!("digits");
}

/// Each is 8 by 8 pixels, with ink from 0 to 16.
static IMAGES: &[[u8; 64]] = include_bytes!("../model/held_out_images.bin").as_chunks().0;
static LABELS: &[u8] = include_bytes!("../model/held_out_labels.bin");

static ARENA: ConstStaticCell<digits::Arena> = ConstStaticCell::new(digits::Arena::new());

#[cortex_m_rt::entry]
fn main() -> ! {
    tensorlet::prepare_core();
    defmt::info!("{=str} kernels, {} bytes of arena", KernelSet::NATIVE.name(), digits::ARENA_BYTES);
    let mut model = digits::Model::new(ARENA.take());

    let mut correct = 0;
    for (image, &label) in IMAGES.iter().zip(LABELS) {
        model.input().quantize_from(&image.map(|ink| f32::from(ink) / 16.0));
        let scores = model.run();

        let digit = scores.argmax();
        defmt::info!("read {} from scores {}", digit, *scores);
        correct += usize::from(digit == usize::from(label));
    }

    defmt::info!("{} of {} correct", correct, IMAGES.len());
    semihosting::process::exit(0)
}
