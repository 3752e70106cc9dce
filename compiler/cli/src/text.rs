//! Figures and names for people to read.

use tensorlet_compiler::TensorInfo;

/// `1234567` as `1,234,567`.
pub fn grouped(number: impl ToString) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// To four significant digits or more, with no zeros after the last.
pub fn real(value: f32) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        size @ 1e-4..1e7 => {
            let decimals = (3 - size.log10().floor() as i32).max(1) as usize;
            format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_owned()
        }
        _ => format!("{value:.3e}"),
    }
}

/// An input's or an output's name, type, shape and quantisation.
pub fn described(tensor: &TensorInfo) -> String {
    let params = tensor
        .quantization()
        .map(|params| format!(", scale {}, zero point {}", params.scale(), params.zero_point()));
    // `{:?}` keeps a name's control characters away from the terminal.
    format!("{:?}: {tensor}{}", tensor.name(), params.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    #[test]
    fn reals_keep_four_digits() {
        let values = [0.99609375, -0.0, 100.0, 12345.6, -0.00390625, 2.5e-9, f32::NAN];
        assert_eq!(
            values.map(super::real),
            ["0.9961", "0", "100", "12345.6", "-0.003906", "2.500e-9", "NaN"]
        );
    }
}
