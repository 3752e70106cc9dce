//! Runs each model once, from a function of its own, and prints the stack that it took. `cargo xtask
//! record-footprints` gives it models of one layer, and reads from the object file what each function links.

#![no_std]
#![no_main]

use core::hint::black_box;

use harness::measure::{noise, print};
use harness::{cpu, stack};

harness::forbid_panics!();

type Arena = tensorlet::Arena<LARGEST_ARENA>;

struct Probe {
    run: fn(&mut Arena),
    arena_bytes: usize,
}

macro_rules! models {
    ($($module:ident = $name:literal,)*) => {
        $(mod $module {
            include!(concat!(env!("COMPILED"), "/", $name, ".rs"));

            // SAFETY: no two models have one name, and nothing else has this prefix.
            #[unsafe(export_name = concat!("probe_", $name))]
            #[inline(never)]
            pub fn probe(arena: &mut super::Arena) {
                tensorlet::codegen::RawModel::invoke(&mut Model::with_state(arena, &mut State::new()));
            }
        })*

        static PROBES: &[Probe] = &[$(Probe { run: $module::probe, arena_bytes: $module::ARENA_BYTES },)*];

        const LARGEST_ARENA: usize = {
            let mut largest = 0;
            $(if $module::ARENA_BYTES > largest { largest = $module::ARENA_BYTES })*
            largest
        };
    };
}

include!(concat!(env!("COMPILED"), "/all_models.rs"));

#[cpu::entry]
fn main() -> ! {
    harness::enable_helium();
    let (arena, mut noise) = (harness::take_static!(Arena), noise());
    for probe in black_box(PROBES) {
        arena.as_bytes_mut().iter_mut().take(probe.arena_bytes).for_each(|byte| *byte = noise());
        print(c"stack=", &stack::peak_during(|| (probe.run)(arena)).to_be_bytes());
    }
    semihosting::process::exit(0)
}
