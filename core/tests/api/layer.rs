//! Reading the tensor that a layer wrote.

use tensorlet::codegen::{LayerFacts, Place};
use tensorlet::{DType, Error, Quantization};

/// Two rows of two, upside down and with gaps.
const FACTS: LayerFacts = LayerFacts {
    operator: "ADD",
    index: 3,
    name: "sum",
    dtype: DType::I16,
    quantization: Some(Quantization::new(0.5, 10)),
    shape: &[2, 2],
    strides: &[-4, 2],
    first: Place::State(10),
};

#[test]
fn values_follow_the_strides_in_their_own_region() -> Result<(), Error> {
    let state = [10_i16, 11, 12, 13, 14, 15, 16, 17].map(i16::to_ne_bytes);
    let layer = FACTS.in_memory(tensorlet::hook::Motion::Fixed, 0, &[0; 16], state.as_flattened());
    assert!(layer.values::<i16>()?.eq([15, 17, 11, 13]));
    assert!(layer.dequantized().eq([2.5, 3.5, 0.5, 1.5]));
    assert_eq!(format!("{layer:?}"), "3 ADD int16[2, 2]");
    Ok(())
}

#[test]
fn another_type_is_refused() {
    let error = FACTS
        .in_memory(tensorlet::hook::Motion::Fixed, 0, &[], &[0; 16])
        .values::<i8>()
        .err()
        .map(|error| error.to_string());
    assert_eq!(error.as_deref(), Some("layer: the elements are int16, not int8"));
}

#[test]
fn plain_numbers_stand_for_themselves() {
    let read = |dtype, bytes: &[u8]| {
        let facts = LayerFacts {
            dtype,
            quantization: None,
            shape: &[],
            strides: &[],
            first: Place::Arena(0),
            ..FACTS
        };
        facts.in_memory(tensorlet::hook::Motion::Fixed, 0, bytes, &[]).dequantized().collect::<Vec<_>>()
    };
    assert_eq!(read(DType::Bool, &[1]), [1.0]);
    assert_eq!(read(DType::I8, &[200]), [-56.0]);
    assert_eq!(read(DType::U8, &[200]), [200.0]);
    assert_eq!(read(DType::I32, &(-70_000_i32).to_ne_bytes()), [-70_000.0]);
    assert_eq!(read(DType::I64, &(1_i64 << 40).to_ne_bytes()), [2.0_f32.powi(40)]);
    assert_eq!(read(DType::F32, &0.1_f32.to_ne_bytes()), [0.1]);
}
