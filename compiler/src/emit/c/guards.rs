//! The header's checks that a C program is built for a processor that can run its library. A linker
//! takes most wrong mixes in silence, and the first missing instruction then faults.

use tensorlet::KernelSet;

/// What a C library is built for.
#[derive(Clone, Copy, Debug)]
pub struct CTarget<'a> {
    /// Rust's name for the target.
    pub triple: &'a str,
    /// The kernels, which decide which extensions it needs.
    pub kernels: KernelSet,
    /// Whether it uses an Arm FPU although the target passes floats in integer registers.
    pub softfp: bool,
}

/// A condition for the preprocessor, and the rest of the error that starts with the library's name.
type Requirement = (String, String);

/// How the first part of a triple starts, and the compilers' macros for that architecture.
const ARCHITECTURES: [(&str, &str); 8] = [
    ("aarch64", AARCH64),
    ("arm64", AARCH64),
    ("arm", ARM),
    ("thumb", ARM),
    ("riscv32", "defined(__riscv) && __riscv_xlen == 32"),
    ("riscv64", "defined(__riscv) && __riscv_xlen == 64"),
    ("x86_64", "defined(__x86_64__) || defined(_M_X64)"),
    ("i686", "defined(__i386__) || defined(_M_IX86)"),
];
const AARCH64: &str = "defined(__aarch64__) || defined(_M_ARM64)";
const ARM: &str = "defined(__arm__) || defined(__ICCARM__) || defined(_M_ARM)";

const OTHER_CORE: &str = "compile the model with the --target and --cpu of this program's core";

/// Only the first check that fails is reported, since the later ones follow from it.
pub(super) fn source(prefix: &str, target: CTarget<'_>) -> String {
    let architecture = target.triple.split('-').next().unwrap_or_default();
    let Some(&(start, macros)) = ARCHITECTURES.iter().find(|(start, _)| architecture.starts_with(start))
    else {
        return String::new();
    };
    let mut requirements = vec![
        (macros.to_owned(), format!("is for {}: {OTHER_CORE}", target.triple)),
        (
            "!defined(__BYTE_ORDER__) || __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__".to_owned(),
            "needs a little-endian program".to_owned(),
        ),
    ];
    if macros == ARM {
        requirements.extend(for_arm(&architecture[start.len()..], target));
    } else if start.starts_with("riscv") {
        requirements.extend(for_riscv(&architecture[start.len()..]));
    }
    let check =
        |(condition, error): &Requirement| format!("if !({condition})\n#error \"lib{prefix}.a {error}\"\n");
    format!("\n#{}#endif\n", requirements.iter().map(check).collect::<Vec<_>>().join("#el"))
}

/// `version` is such as `v7em`. The macros are those of the Arm C Language Extensions.
fn for_arm(version: &str, CTarget { triple, kernels, softfp }: CTarget<'_>) -> Vec<Requirement> {
    let mut needs = Vec::new();
    let mut need = |condition: &str, what: &str, advice: &str| {
        // A compiler from before those macros says nothing of the core.
        needs.push((format!("!defined(__ARM_ARCH) || ({condition})"), format!("needs {what}: {advice}")));
    };
    let is_cortex_m = "defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'";
    if version.contains('m') {
        need(is_cortex_m, "a Cortex-M", OTHER_CORE);
    } else {
        need(&format!("!({is_cortex_m})"), "an Arm processor that is no Cortex-M", OTHER_CORE);
    }
    if let Some(number) = version.chars().find(char::is_ascii_digit) {
        need(&format!("__ARM_ARCH >= {number}"), &format!("Armv{number} or later"), OTHER_CORE);
    }
    if ["v7m", "v7em", "v8m.main"].contains(&version) {
        need("__ARM_ARCH_ISA_THUMB >= 2", "Thumb-2, which a Cortex-M23 lacks", OTHER_CORE);
    }
    let extensions = |for_fpu| kernels.c_requirements().iter().filter(move |it| it.is_for_fpu == for_fpu);
    for extension in extensions(false) {
        // Only on this architecture does `--cpu` choose among extensions.
        need(
            extension.condition,
            extension.what,
            if version == "v8m.main" { extension.advice } else { OTHER_CORE },
        );
    }

    let is_hard = triple.ends_with("eabihf");
    let soft = triple.trim_end_matches("hf");
    let or_target = "use that, or compile the model with --target";
    if is_hard {
        need("defined(__ARM_PCS_VFP)", "-mfloat-abi=hard", &format!("{or_target} {soft}"));
    } else if triple.ends_with("eabi") {
        need("!defined(__ARM_PCS_VFP)", "-mfloat-abi=soft or softfp", &format!("{or_target} {soft}hf"));
    }
    if is_hard || softfp {
        let advice = format!(
            "build for one, or use -mfloat-abi=softfp and compile the model with --target {soft} and no --fpu"
        );
        need("defined(__ARM_FP) && (__ARM_FP & 4)", "a floating-point unit", &advice);
        extensions(true).for_each(|it| need(it.condition, it.what, it.advice));
    }
    needs
}

/// `letters` is such as `imac`. A library has no atomic instructions, so it runs without `a`.
fn for_riscv(letters: &str) -> Vec<Requirement> {
    let has = |letter| letters.contains(letter) || letters.contains('g') && "mfd".contains(letter);
    let (float_abi, floats) = match (has('f'), has('d')) {
        (_, true) => ("defined(__riscv_float_abi_double)", "the double-precision float ABI"),
        (true, _) => ("defined(__riscv_float_abi_single)", "the single-precision float ABI"),
        _ => ("defined(__riscv_float_abi_soft)", "the soft-float ABI"),
    };
    let needs = [
        (has('e'), "defined(__riscv_32e)", "the E base"),
        (!has('e'), "!defined(__riscv_32e)", "32 registers"),
        (has('m'), "defined(__riscv_mul) && defined(__riscv_div)", "the M extension"),
        (has('c'), "defined(__riscv_compressed) || defined(__riscv_zca)", "the C extension"),
        (true, float_abi, floats),
    ];
    let advice = "compile the model with the --target that matches -march and -mabi";
    let requirement = |(applies, condition, what): (bool, &str, &str)| {
        applies.then(|| (condition.to_owned(), format!("needs {what}: {advice}")))
    };
    needs.into_iter().filter_map(requirement).collect()
}
