//! No kernel touches a byte beside its buffers, however safe code calls it.

use std::process::Command;
use std::{env, hint};

use tensorlet::{Cpu, KernelSet};
use tensorlet_suite::{Pages, check_between_pages};

#[test]
fn every_kernel_set_of_this_machine_keeps_within_its_buffers() {
    for cpu in KernelSet::ALL.iter().filter_map(|&set| Cpu::detect().with_kernels(set)) {
        println!("{}: {}", cpu.kernels(), check_between_pages(cpu, 1000).unwrap());
    }
}

#[test]
fn the_parts_of_an_op_keep_within_its_buffers() {
    println!("{}", check_between_pages(Cpu::threaded(2).sharing_everything(), 150).unwrap());
}

/// It runs itself again for each byte, in a process that may die.
#[test]
fn reading_one_byte_beside_the_pages_ends_the_process() {
    const NAME: &str = "guard_pages::reading_one_byte_beside_the_pages_ends_the_process";
    const PLACE: &str = "TENSORLET_BYTE_TO_READ";

    let pages = Pages::new(1);
    if let Ok(place) = env::var(PLACE) {
        let byte = pages.as_ptr().wrapping_offset(place.parse().unwrap());
        // SAFETY: a byte of the pages may be read. Any other faults, which ends a process that is only for that.
        hint::black_box(unsafe { byte.read_volatile() });
        return;
    }
    let survives = |place: isize| {
        let mut test = Command::new(env::current_exe().unwrap());
        test.args(["--exact", NAME]).env(PLACE, place.to_string()).output().unwrap().status.success()
    };
    let len = pages.len().cast_signed();
    assert_eq!([-1, 0, len - 1, len].map(survives), [false, true, true, false]);
}
