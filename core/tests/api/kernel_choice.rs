//! The kernel set that the build script gives a target and its flags.

#[path = "../../build/choice.rs"]
mod choice;

use choice::{choose, with_vector_registers};

const ARMV8M: &str = "thumbv8m.main-none-eabihf";

#[test]
fn the_flags_decide_on_armv8m() {
    for (flags, kernels) in [
        ("-C target-cpu=cortex-m55", "helium"),
        ("-Ctarget-cpu=cortex-m85", "helium"),
        ("--codegen=target-cpu=cortex-m52", "helium"),
        ("-C target-feature=+fp-armv8,+mve", "helium"),
        ("-C target-feature=+mve.fp -C target-cpu=cortex-m33", "helium"),
        ("-C target-cpu=cortex-m55 -C target-feature=-mve.fp", "helium"),
        ("-C target-cpu=cortex-m33", "dsp"),
        ("-C target-cpu=cortex-m55 -C target-cpu=cortex-m35p", "dsp"),
        ("-C target-feature=+dsp", "dsp"),
        ("-C target-feature=-mve -C target-cpu=cortex-m55", "dsp"),
        ("-C target-cpu=cortex-m33 -C target-feature=-dsp", "armv6m"),
        ("-C target-feature=-dsp", "armv6m"),
    ] {
        let choice = choose(ARMV8M, flags.split(' '));
        assert_eq!((choice.kernels, choice.advice), (kernels, None), "{flags}");
    }
}

#[test]
fn a_set_takes_floats_only_where_the_core_surely_has_them() {
    for (target, flags, has_floats) in [
        (ARMV8M, "-C target-cpu=cortex-m55", true),
        (ARMV8M, "-C target-feature=+mve.fp", true),
        (ARMV8M, "-C target-feature=+mve", false),
        (ARMV8M, "-C target-cpu=cortex-m55 -C target-feature=-mve.fp", false),
        (ARMV8M, "-C target-cpu=cortex-m33", true),
        (ARMV8M, "", false),
        ("thumbv7em-none-eabihf", "", true),
        ("thumbv7em-none-eabi", "", false),
        ("thumbv8m.main-none-eabi", "-C target-cpu=cortex-m55", false),
    ] {
        assert_eq!(choose(target, flags.split(' ')).float_kernels, has_floats, "{target} {flags}");
    }
}

#[test]
fn only_a_named_cortex_m7_gets_the_order_for_dual_issue() {
    for (target, flags, is_dual_issue) in [
        ("thumbv7em-none-eabihf", "-C target-cpu=cortex-m7", true),
        ("thumbv7em-none-eabi", "-Ctarget-cpu=cortex-m7 -Ctarget-feature=-fpregs", true),
        ("thumbv7em-none-eabihf", "-C target-cpu=cortex-m7 -C target-cpu=cortex-m4", false),
        ("thumbv7em-none-eabihf", "", false),
        ("thumbv7m-none-eabi", "-C target-cpu=cortex-m7", false),
    ] {
        assert_eq!(choose(target, flags.split(' ')).is_dual_issue, is_dual_issue, "{target} {flags}");
    }
}

#[test]
fn armv8m_with_no_core_named_is_told_how_to_name_one() {
    for flags in ["", "-C link-arg=-Tlink.x", "-C target-cpu=generic"] {
        let choice = choose(ARMV8M, flags.split(' '));
        assert_eq!(choice.kernels, "armv6m");
        assert!(
            choice.advice.is_some_and(|advice| advice.contains(ARMV8M) && advice.contains("target-cpu="))
        );
    }
}

#[test]
fn other_targets_go_by_name() {
    for (target, kernels) in [("thumbv7em-none-eabi", "dsp"), ("x86_64-unknown-linux-gnu", "portable")] {
        let choice = choose(target, ["-Ctarget-cpu=cortex-m55"].into_iter());
        assert_eq!((choice.kernels, choice.advice), (kernels, None), "{target}");
    }
}

#[test]
fn the_features_decide_on_x86_64_and_aarch64() {
    for (arch, endian, features, kernels) in [
        ("x86_64", "little", "fxsr", None),
        ("x86_64", "little", "avx2,sse2", Some("portable")),
        ("x86_64", "little", "avx2,fma,sse2", Some("avx2")),
        ("x86_64", "little", "avx2,avxvnni,fma,sse2", Some("avx-vnni")),
        ("x86_64", "little", "avx2,avx512f,avx512vnni,fma,sse2", Some("avx2")),
        ("x86_64", "little", "avx2,avx512bw,avx512dq,avx512f,avx512vl,fma,sse2", Some("avx512")),
        ("x86_64", "little", "avx2,avx512bw,avx512dq,avx512f,avx512vl,avx512vnni,fma", Some("avx512-vnni")),
        ("aarch64", "little", "", None),
        ("aarch64", "big", "neon", None),
        ("aarch64", "little", "neon", Some("neon")),
        ("aarch64", "little", "dotprod,neon", Some("neon-dot")),
        ("aarch64", "little", "dotprod,i8mm,neon", Some("neon-i8mm")),
        ("aarch64", "little", "i8mm,neon", Some("neon")),
        ("arm", "little", "neon", None),
    ] {
        assert_eq!(with_vector_registers(arch, endian, features), kernels, "{arch} with {features}");
    }
}
