//! One inference, observed. It prints `name=hex` lines for `cargo xtask bench`, with one `layer` for each.

#![no_std]
#![no_main]

use core::hint::black_box;

use harness::cpu;
use harness::measure::{fill_inputs, print, print_calibration};
use tensorlet::codegen::RawModel;

harness::forbid_panics!();

mod model {
    include!(concat!(env!("OUT_DIR"), "/first_model.rs"));
}

#[cpu::entry]
fn main() -> ! {
    let (arena, state) = (harness::take_static!(model::Arena), harness::take_static!(model::State));
    let mut model = model::Model::with_state(black_box(arena), state);
    fill_inputs(&mut model);

    cpu::start_clock();
    let mut start = cpu::ticks();
    model.invoke_observed(|layer| {
        print(c"layer=", &cpu::ticks().wrapping_sub(start).to_be_bytes());
        // So that the image shows that reading a tensor cannot panic either.
        black_box(black_box(layer).dequantized().next());
        start = cpu::ticks();
    });

    print(c"out=", RawModel::output_bytes(&model, 0).unwrap_or_default());
    print_calibration();
    semihosting::process::exit(0)
}
