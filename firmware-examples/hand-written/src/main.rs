//! Picks tones out of noise with a network written by hand: first with no data, to see what it
//! costs, and then on two backends.

#![no_std]
#![no_main]

mod detector;

use cortex_m as _;
use defmt_semihosting as _;
use tensorlet::{Arena, Cpu, Error, Meta, MetaTensor, Reference};

use self::detector::{MEMORY_BYTES, Signal, TONES_HZ, detect, phase};

/// Backends may add floats in different orders.
const TOLERANCE: f32 = 1e-5;

#[cortex_m_rt::entry]
fn main() -> ! {
    tensorlet::prepare_core();
    let outcome = log_costs().and_then(|()| hears_every_tone());
    if let Err(error) = &outcome {
        defmt::error!("{}", error);
    }
    semihosting::process::exit(if outcome == Ok(true) { 0 } else { 1 })
}

fn log_costs() -> Result<(), Error> {
    let mut meta = Meta::<8>::default();
    detect(&mut meta, MetaTensor::meta([MEMORY_BYTES])?, &Signal::zeros())?;
    for op in meta.trace() {
        defmt::info!("{=str} {} -> {}, {} MACs", op.op(), op.inputs(), op.output(), op.macs());
    }
    Ok(())
}

fn hears_every_tone() -> Result<bool, Error> {
    let mut arena = Arena::<MEMORY_BYTES>::new();
    let mut all_right = true;
    for (tone, hertz) in TONES_HZ.into_iter().enumerate() {
        let signal = noisy_tone(hertz);
        let cpu = detect(&mut Cpu::new(), arena.view_mut(), &signal)?;
        let reference = detect(&mut Reference, arena.view_mut(), &signal)?;
        defmt::info!("played {} Hz, heard {} Hz from {}", hertz, TONES_HZ[cpu.tone], cpu.probabilities);

        let gaps = cpu.probabilities - reference.probabilities;
        let agree = cpu.tone == reference.tone && gaps.elements().iter().all(|gap| gap.abs() <= TOLERANCE);
        if !agree {
            defmt::error!("the reference's probabilities differ by {}", gaps);
        }
        all_right &= agree && cpu.tone == tone;
    }
    Ok(all_right)
}

/// A tone under noise of twice its amplitude.
fn noisy_tone(hertz: f32) -> Signal {
    let mut state = hertz.to_bits();
    let noise = Signal::uniform(-2.0..2.0, || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        state
    });
    noise + Signal::from_fn(|[sample]| libm::sinf(phase(hertz, sample)))
}
