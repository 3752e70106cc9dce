//! The seeded suite, on this machine.

use std::io::{self, Write};

use host_tests::Deferred;
use tensorlet::{Cpu, KernelSet, Reference};
use tensorlet_suite::{
    DEVICE_BYTES, Memory, Workspace, check, check_cpu, check_general_ops, check_large_ops, check_views,
    survey,
};

/// A `Cpu` for each kernel set that this machine can run.
fn every_cpu() -> impl Iterator<Item = Cpu> {
    KernelSet::ALL.iter().filter_map(|&set| Cpu::detect().with_kernels(set))
}

fn equals_the_reference(cpu: Cpu) {
    println!("{} kernels", cpu.kernels());
    println!("{}", check_cpu(cpu, 4000, &mut Box::new(Memory::new())).unwrap());
    check_general_ops(&cpu, 500).unwrap();
    check_large_ops(cpu).unwrap();
}

/// No emulator here runs these, so only a processor that has them can test them.
const UNEMULATED: [KernelSet; 3] = [KernelSet::AvxVnni, KernelSet::Avx512, KernelSet::Avx512Vnni];

#[test]
fn every_common_kernel_set_of_this_machine_equals_the_reference() {
    every_cpu().filter(|cpu| !UNEMULATED.contains(&cpu.kernels())).for_each(equals_the_reference);
}

#[test]
fn the_sets_that_no_emulator_runs_equal_the_reference() {
    for set in UNEMULATED {
        match Cpu::detect().with_kernels(set) {
            Some(cpu) => equals_the_reference(cpu),
            // Past the test harness, which hides what a passing test prints.
            None => writeln!(io::stderr(), "NOT RUN: the {set} kernels, which this processor lacks").unwrap(),
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn each_set_is_among_them_exactly_where_the_processor_has_it() {
    use std::is_x86_feature_detected as has;

    let avx2 = has!("avx2") && has!("fma");
    let avx512 = avx2 && has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
    let slowest_first = [
        (KernelSet::Portable, true),
        (KernelSet::Avx2, avx2),
        (KernelSet::AvxVnni, avx2 && has!("avxvnni")),
        (KernelSet::Avx512, avx512),
        (KernelSet::Avx512Vnni, avx512 && has!("avx512vnni")),
    ];
    let expected =
        Vec::from_iter(slowest_first.into_iter().filter_map(|(set, is_there)| is_there.then_some(set)));
    assert_eq!(Vec::from_iter(every_cpu().map(|cpu| cpu.kernels())), expected);
    assert_eq!(expected.last(), Some(&KernelSet::detect()));
}

#[test]
fn views_equal_index_arithmetic() {
    check_views(500).unwrap();
}

#[test]
fn general_ops_on_the_reference_equal_index_arithmetic() {
    check_general_ops(&Reference, 500).unwrap();
}

#[test]
fn the_suite_runs_in_device_memory() {
    let mut device = Deferred::default();
    let (mut memory, mut workspace) = (device.allocate(DEVICE_BYTES).unwrap(), Box::new(Workspace::new()));
    let tally = check(&mut device, memory.view_mut(), 300, &mut workspace, &mut |_, _, _| {}).unwrap();
    assert!(tally.overlapped() > 0 && device.executed() > 0);
}

#[test]
fn the_cases_reach_every_kernel_of_every_set() {
    for &set in KernelSet::ALL {
        let coverage = survey(set, 2000, &mut Box::new(Workspace::new())).unwrap();
        println!("{coverage}");
        coverage.check().unwrap();
    }
}

#[test]
fn too_few_cases_do_not_pass_for_coverage() {
    let coverage = survey(KernelSet::Dsp, 50, &mut Box::new(Workspace::new())).unwrap();
    let failure = coverage.check().unwrap_err();
    assert!(failure.to_string().contains("dsp_i8_winograd_16x2 was hardly reached"), "{failure}");
}
