//! What a user can do about an operator that is not supported.

/// `name` is the built-in name, if the code is a known one, and `custom` the name of a custom operator.
pub(super) fn advice(name: Option<&str>, custom: &str) -> &'static str {
    match (name, custom) {
        (None, _) => "it is newer than this release",
        (Some("CUSTOM"), "ethos-u") => "use the model as it was before Vela compiled it",
        (Some("CUSTOM"), "edgetpu-custom-op") => "use the model as it was before the Edge TPU compiler",
        (Some("CUSTOM"), "TFLite_Detection_PostProcess") => "export the detector without its post-processing",
        (Some("CUSTOM"), _) if custom.starts_with("FlexTensorList") => {
            "export with a fixed batch size, and without `SELECT_TF_OPS`"
        }
        (Some("CUSTOM"), _) if custom.starts_with("Flex") => {
            "rebuild the model so that it converts without `SELECT_TF_OPS`"
        }
        (Some("CUSTOM"), _) => "rebuild the model so that it converts without `allow_custom_ops`",
        (Some("DENSIFY"), _) => "convert without `EXPERIMENTAL_SPARSITY`",
        (Some("WHERE" | "UNIQUE" | "NON_MAX_SUPPRESSION_V4" | "NON_MAX_SUPPRESSION_V5"), _) => {
            "the size of its result depends on the data, so do that step after the model"
        }
        (Some(name), _) if name.starts_with("STABLEHLO") => "convert to `TFLITE_BUILTINS`, not to StableHLO",
        _ => "rebuild the model without it",
    }
}
