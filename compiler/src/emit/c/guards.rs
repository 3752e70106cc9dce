//! The header's checks that a C program is built for the core that its library was.

/// The linker would refuse the mix too, but without saying what to do.
pub(super) fn source(prefix: &str, target: &str) -> String {
    let (negation, abi, other) = match target.strip_suffix("hf") {
        Some(soft) if soft.ends_with("eabi") => ("!", "hard", soft.to_owned()),
        None if target.ends_with("eabi") => ("", "soft or softfp", format!("{target}hf")),
        _ => return String::new(),
    };
    format!(
        "\n#if defined(__arm__) && {negation}defined(__ARM_PCS_VFP)\n\
         #error \"lib{prefix}.a needs -mfloat-abi={abi}: use that, or compile the model with --target {other}\"\n\
         #endif\n"
    )
}
