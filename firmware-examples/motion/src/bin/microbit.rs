//! Runs the application on a micro:bit v2, and logs through the debug probe. It has not run on hardware.

#![no_std]
#![no_main]

use cortex_m as _;
use defmt::Debug2Format;
use defmt_rtt as _;
use embedded_hal::delay::DelayNs;
use microbit::Board;
use microbit::hal::twim::Frequency;
use microbit::hal::{Timer, Twim};
use motion::{Arena, Classifier, accelerometer};
use panic_probe as _;
use static_cell::ConstStaticCell;

const POLL_MS: u32 = 100;

static ARENA: ConstStaticCell<Arena> = ConstStaticCell::new(Arena::new());

#[cortex_m_rt::entry]
fn main() -> ! {
    tensorlet::prepare_core();
    let board = defmt::unwrap!(Board::take());
    let mut timer = Timer::new(board.TIMER0);
    let mut bus = Twim::new(board.TWIM0, board.i2c_internal.into(), Frequency::K100);

    // The sensor may still be starting up.
    while let Err(error) = accelerometer::start(&mut bus) {
        defmt::warn!("cannot start the accelerometer: {}", Debug2Format(&error));
        timer.delay_ms(POLL_MS);
    }
    let mut classifier = Classifier::new(ARENA.take());
    loop {
        classifier.poll(&mut bus);
        timer.delay_ms(POLL_MS);
    }
}
