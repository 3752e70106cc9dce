//! The LSTM against its textbook formula, and what it refuses.

use tensorlet::op::Lstm;
use tensorlet::{Array, Backend, Cpu, Error, Meta, MetaTensor, Quantization, Reference};

const GATES: [[[i16; 8]; 1]; 3] = [
    [[4096, -2048, 8192, 1024, 6000, -7000, 3000, 500]],
    [[-1000, 9000, 2000, 7000, 5000, -4000, -3000, 8000]],
    [[7000, 3000, 9000, 6000, 8000, -9000, 100, -100]],
];
const WEIGHTS: [[i8; 2]; 8] =
    [[50, -30], [-90, 20], [127, 5], [-60, -70], [10, 110], [-127, 40], [80, 80], [-15, 95]];
const WEIGHT_SCALES: [f32; 4] = [0.01, 0.02, 0.005, 0.015];
const CLIP: f32 = 1.25;

fn real_gates() -> [[[f32; 8]; 1]; 3] {
    GATES.map(|[row]| [row.map(|code| Lstm::GATES.dequantize(code))])
}

fn real_weights() -> [[f32; 2]; 8] {
    std::array::from_fn(|row| WEIGHTS[row].map(|code| f32::from(code) * WEIGHT_SCALES[row / 2]))
}

/// The last hidden state, then the last cell state.
fn by_formula() -> [[f32; 2]; 2] {
    let logistic = |x: f32| 1.0 / (1.0 + (-x).exp());
    let (mut hidden, mut cell) = ([0.0_f32; 2], [0.0_f32; 2]);
    for [shares] in real_gates() {
        let gate = |row: usize| {
            shares[row] + real_weights()[row][0] * hidden[0] + real_weights()[row][1] * hidden[1]
        };
        cell = [0, 1].map(|u| {
            (logistic(gate(2 + u)) * cell[u] + logistic(gate(u)) * gate(4 + u).tanh()).clamp(-CLIP, CLIP)
        });
        hidden = [0, 1].map(|u| logistic(gate(6 + u)) * cell[u].tanh());
    }
    assert_eq!(cell[0], CLIP, "the clip must matter");
    [hidden, cell]
}

fn assert_near(got: [[f32; 2]; 2], tolerance: f32) {
    let expected = by_formula();
    let mut pairs = got.as_flattened().iter().zip(expected.as_flattened());
    assert!(pairs.all(|(got, expected)| (got - expected).abs() < tolerance), "{got:?} is not {expected:?}");
}

#[test]
fn floats_follow_the_formula() -> Result<(), Error> {
    let (mut hidden, mut cell) = (Array::new([[0.0_f32; 2]]), Array::new([[0.0; 2]]));
    let mut output = Array::new([[[0.0; 2]]; 3]);
    let (gates, weights) = (Array::new(real_gates()), Array::new(real_weights()));
    Reference.lstm(
        &Lstm::float().with_cell_clip(CLIP),
        &gates,
        &weights,
        &mut hidden,
        &mut cell,
        &mut output,
    )?;
    let ([hidden], [cell]) = (hidden.into_inner(), cell.into_inner());
    assert_eq!(output.into_inner()[2], [hidden]);
    assert_near([hidden, cell], 1e-6);
    Ok(())
}

#[test]
fn codes_follow_the_formula_one_step_at_a_time() -> Result<(), Error> {
    for exponent in [-14, -12, -9] {
        let (codes, cell_codes) = (Quantization::new(0.008, 3), Quantization::new(2_f32.powi(exponent), 0));
        let lstm = Lstm::quantized(WEIGHT_SCALES, codes, cell_codes.scale())?.with_cell_clip(CLIP);
        let (mut hidden, mut cell) = (Array::new([[3_i8; 2]]), Array::new([[0; 2]]));
        for step in GATES {
            let (gates, mut output) = (Array::new([step]), Array::new([[[0; 2]]]));
            Cpu::new().lstm(&lstm, &gates, &Array::new(WEIGHTS), &mut hidden, &mut cell, &mut output)?;
        }
        let ([hidden], [cell]) = (hidden.into_inner(), cell.into_inner());
        assert_near(
            [hidden.map(|code| codes.dequantize(code)), cell.map(|code| cell_codes.dequantize(code))],
            0.01,
        );
    }
    Ok(())
}

#[test]
fn only_an_unclipped_cell_reaches_the_lowest_code() -> Result<(), Error> {
    let lstm = Lstm::quantized([0.01; 4], Quantization::new(0.01, 0), 2_f32.powi(-15))?;
    let (gates, weights) = (Array::new([[[i16::MAX, i16::MAX, i16::MIN, 0]]; 2]), Array::new([[0]; 4]));
    for (limit, lowest) in [(f32::INFINITY, i16::MIN), (10.0, -i16::MAX)] {
        let (mut hidden, mut cell) = (Array::new([[0_i8]]), Array::new([[0]]));
        let mut output = Array::new([[[0]]; 2]);
        Reference.lstm(&lstm.with_cell_clip(limit), &gates, &weights, &mut hidden, &mut cell, &mut output)?;
        assert_eq!(cell.into_inner(), [[lowest]]);
    }
    Ok(())
}

#[test]
fn meta_counts_the_recurrent_product() -> Result<(), Error> {
    let (gates, weights) = (MetaTensor::meta([5, 2, 12])?, MetaTensor::meta([12, 3])?);
    let (mut hidden, mut cell) = (MetaTensor::<f32, 2>::meta([2, 3])?, MetaTensor::meta([2, 3])?);
    let mut meta = Meta::<1>::default();
    meta.lstm(&Lstm::float(), &gates, &weights, &mut hidden, &mut cell, &mut MetaTensor::meta([5, 2, 3])?)?;
    assert_eq!((meta.trace()[0].macs(), meta.trace()[0].inputs().len()), (5 * 2 * 12 * 3, 4));
    Ok(())
}

#[test]
fn refusals_name_the_fault() -> Result<(), Error> {
    let run = |lstm: Result<Lstm, Error>, gates: usize| {
        let (gates, weights) = (MetaTensor::meta([5, 1, gates])?, MetaTensor::meta([12, 3])?);
        let (mut hidden, mut cell) = (MetaTensor::<i8, 2>::meta([1, 3])?, MetaTensor::meta([1, 3])?);
        Meta::<1>::default().lstm(
            &lstm?,
            &gates,
            &weights,
            &mut hidden,
            &mut cell,
            &mut MetaTensor::meta([5, 1, 3])?,
        )
    };
    let lstm = |zero_point, cell_scale| {
        Lstm::quantized(WEIGHT_SCALES, Quantization::new(0.01, zero_point), cell_scale)
    };
    run(lstm(0, 0.250_01), 12)?;
    for (outcome, words) in [
        (run(lstm(0, 0.25), 9), "gates"),
        (run(lstm(200, 0.25), 12), "zero point"),
        (run(lstm(0, 0.3), 12), "power of two"),
        (run(lstm(0, -0.25), 12), "power of two"),
        (run(lstm(0, f32::NAN), 12), "power of two"),
        (run(Ok(lstm(0, 0.25)?.with_cell_clip(0.0)), 12), "clip"),
        (run(Ok(lstm(0, 0.25)?.with_activation(tensorlet::Activation::Relu)), 12), "other than tanh"),
        (run(Ok(Lstm::float()), 12), "int8"),
    ] {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    Ok(())
}
