//! Whether a Cortex-M build may use the FPU or Helium, which are off after reset.

/// Naming a core brings its FPU even on a soft-float target, unless `-fpregs` takes the registers away.
pub(crate) fn may_be_used(target: &str, flags: &str) -> bool {
    let mentions = |words: &[&str]| words.iter().any(|word| flags.contains(word));
    target.ends_with("hf") || mentions(&["cpu=", "+mve", "+vfp", "+fp"]) && !mentions(&["-fpregs"])
}
