//! Runs the application under QEMU, on recordings of people whom the model was not trained on.

#![no_std]
#![no_main]

mod replay;

use cortex_m as _;
use defmt::Debug2Format;
use defmt_semihosting as _;
// The board's crate has the runtime expect its interrupt vectors, in every program of the package.
#[cfg(feature = "microbit")]
use microbit as _;
use motion::{Arena, Classifier, EXERCISES, accelerometer};
use static_cell::ConstStaticCell;

use self::replay::Replay;

static RECORDINGS: &[u8] = include_bytes!("../../../model/held_out_recordings.bin");

static ARENA: ConstStaticCell<Arena> = ConstStaticCell::new(Arena::new());

#[cortex_m_rt::entry]
fn main() -> ! {
    tensorlet::prepare_core();
    let mut bus = Replay::new();
    if let Err(error) = accelerometer::start(&mut bus) {
        defmt::panic!("cannot start the accelerometer: {}", Debug2Format(&error));
    }
    let mut classifier = Classifier::new(ARENA.take());

    let (mut correct, mut windows, mut recordings) = (0, 0, RECORDINGS);
    while let [label, low, high, rest @ ..] = recordings {
        let (label, frames) = (usize::from(*label), usize::from(u16::from_le_bytes([*low, *high])));
        defmt::info!("playing {} frames of {=str}", frames, EXERCISES[label]);
        bus.play(&rest.as_chunks().0[..frames]);
        recordings = &rest[frames * size_of::<replay::Frame>()..];

        while bus.is_playing() {
            if let Some(exercise) = classifier.poll(&mut bus) {
                correct += usize::from(exercise == label);
                windows += 1;
            }
        }
    }

    defmt::info!("{} of {} windows correct", correct, windows);
    semihosting::process::exit(0)
}
