//! The seeded suite, on this machine.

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

#[test]
fn every_kernel_set_of_this_machine_equals_the_reference() {
    for cpu in every_cpu() {
        println!("{} kernels", cpu.kernels());
        println!("{}", check_cpu(cpu, 4000, &mut Box::new(Memory::new())).unwrap());
        check_general_ops(&cpu, 500).unwrap();
        check_large_ops(cpu).unwrap();
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn avx2_is_among_them_exactly_where_the_processor_has_it() {
    let has_it = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    assert_eq!(every_cpu().any(|cpu| cpu.kernels() == KernelSet::Avx2), has_it);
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
    assert!(failure.to_string().contains("dsp_i8_gemm_2x4 was hardly reached"), "{failure}");
}
