//! Which kernel set a build gets. Stable Rust never sets `cfg(target_feature = "dsp")` or `"mve"`, so
//! the target's name and the compiler's flags decide.

pub(crate) struct Choice {
    pub(crate) kernels: &'static str,
    /// Whether the set's instructions for floats are there, which a core may lack.
    pub(crate) float_kernels: bool,
    /// Whether the core issues a load beside a multiplication, which takes another order of the same instructions.
    pub(crate) is_dual_issue: bool,
    /// How to get faster kernels, if the target's cores may have some.
    pub(crate) advice: Option<String>,
}

pub(crate) fn choose<'a>(target: &str, flags: impl Iterator<Item = &'a str>) -> Choice {
    let (mut cpu, mut features) = (None, Vec::new());
    for flag in flags {
        let option = flag.strip_prefix("-C").or(flag.strip_prefix("--codegen=")).unwrap_or(flag);
        match option.split_once('=') {
            Some(("target-cpu" | "target_cpu", name)) => cpu = Some(name),
            Some(("target-feature" | "target_feature", list)) => features.extend(list.split(',')),
            _ => {}
        }
    }
    if target.starts_with("thumbv8m.main") {
        return for_armv8m(target, cpu, &features);
    }
    let by_prefix = [
        ("thumbv7em", "dsp"),
        ("thumbv6m", "armv6m"),
        ("thumbv7m", "armv6m"),
        ("thumbv8m.base", "armv6m"),
        ("riscv32im", "rv32"),
        ("riscv32g", "rv32"),
    ];
    let kernels =
        by_prefix.iter().find(|(prefix, _)| target.starts_with(prefix)).map_or("portable", |row| row.1);
    let (is_dsp, is_m7) = (kernels == "dsp", cpu == Some("cortex-m7"));
    Choice {
        kernels,
        float_kernels: is_dsp && target.ends_with("hf"),
        is_dual_issue: is_dsp && is_m7,
        advice: None,
    }
}

/// The set that every processor of the target can run, if code for AVX2 or NEON can be built at all:
/// targets for operating-system kernels forbid those registers.
pub(crate) fn with_vector_registers(arch: &str, endian: &str, features: &str) -> Option<&'static str> {
    let has = |feature| features.split(',').any(|it| it == feature);
    match (arch, endian) {
        ("x86_64", _) if has("avx2") && has("fma") => {
            Some(match ["avx512f", "avx512bw", "avx512dq", "avx512vl"].into_iter().all(has) {
                true if has("avx512vnni") => "avx512-vnni",
                true => "avx512",
                false if has("avxvnni") => "avx-vnni",
                false => "avx2",
            })
        }
        ("x86_64", _) if has("sse2") => Some("portable"),
        ("aarch64", "little") if has("neon") => Some(match has("dotprod") {
            true if has("i8mm") => "neon-i8mm",
            true => "neon-dot",
            false => "neon",
        }),
        _ => None,
    }
}

/// This target's cores may have Helium, only the DSP extension, or neither.
fn for_armv8m(target: &str, cpu: Option<&str>, features: &[&str]) -> Choice {
    let mut helium = matches!(cpu, Some("cortex-m52" | "cortex-m55" | "cortex-m85"));
    let mut dsp = helium || matches!(cpu, Some("cortex-m33" | "cortex-m35p"));
    let (mut floats, mut is_deliberate) = (helium, false);
    // Features override the CPU's, and later ones earlier ones. Helium includes the DSP extension.
    for &feature in features {
        // Many features bring the floats with them when they go.
        floats = feature == "+mve.fp" || floats && !(feature.starts_with('-') && feature != "-fp64");
        (helium, dsp) = match feature {
            "+mve" | "+mve.fp" => (true, true),
            "+dsp" => (helium, true),
            "-mve" => (false, dsp),
            "-dsp" => (false, false),
            _ => continue,
        };
        is_deliberate = true;
    }

    let kernels = match (helium, dsp) {
        (true, _) => "helium",
        (false, true) => "dsp",
        (false, false) => "armv6m",
    };
    let advice = (!dsp && !is_deliberate).then(|| {
        format!(
            "using the armv6m kernels. For faster ones, name the core in .cargo/config.toml: under \
             [target.{target}], rustflags = [\"-C\", \"target-cpu=cortex-m55\"] (or m85 or m52 for Helium; \
             m33 or m35p for DSP). If it has neither extension, \"target-feature=-dsp\" says so"
        )
    });
    Choice {
        kernels,
        float_kernels: dsp && (floats || !helium) && target.ends_with("hf"),
        is_dual_issue: false,
        advice,
    }
}
