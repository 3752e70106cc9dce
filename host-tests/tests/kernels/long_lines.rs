//! Elementwise int8 ops and softmax, on tensors that are larger than the suite's: over several chunks and blocks.

use anyhow::{Result, ensure};
use tensorlet::op::{Add, Arithmetic, Softmax};
use tensorlet::{Activation, Backend, Cpu, Host, KernelSet, Quantization, Reference, Tensor};
use tensorlet_suite::Random;

/// The whole buffer of the output, whose rows may have gaps.
fn results(mut backend: impl Backend<Memory = Host>, seed: u32) -> Result<Vec<i8>> {
    let random = &mut Random::new(seed);
    let len = random.pick(&[1, 7, 8, 16, 63, 64, 65, 255, 256, 300, 1023, 1024, 1025, 2100]);
    let dims = [random.size(1..=2), random.size(1..=1 + 2200 / len), len];
    let shapes = [dims, dims.map(|dim| if random.one_in(3) { 1 } else { dim })];
    let gaps = [(); 3].map(|()| random.pick(&[0, 0, 3]));
    let padded = |[images, rows, len]: [usize; 3], gap: usize| [images, rows, len + gap];
    let [a, b, mut output] = [(dims, gaps[0]), (shapes[1], gaps[1]), (dims, gaps[2])].map(|(dims, gap)| {
        let count = padded(dims, gap).iter().product();
        Vec::from_iter((0..count).map(|_| random.int(-140..=140).clamp(-128, 127) as i8))
    });
    let mut a = Tensor::from_slice(&a, padded(dims, gaps[0]))?.split_at(2, len)?.0;
    let mut b = Tensor::from_slice(&b, padded(shapes[1], gaps[1]))?.split_at(2, shapes[1][2])?.0;
    let mut y = Tensor::from_mut_slice(&mut output, padded(dims, gaps[2]))?.split_at(2, len)?.0;
    let [p, q, r] = [-7..=-4, -7..=-4, -5..=-3]
        .map(|exponents| Quantization::new(random.scale(exponents, false), random.int(-128..=127)));
    let (activation, op) = (random.pick(&[Activation::None, Activation::Relu]), random.int(0..=5));
    if op < 5 && random.one_in(2) {
        (a, b) = (b, a);
    }
    match op {
        0 => backend.quantized_add(&Add::new(p, q, r, activation)?, &a, &b, &mut y)?,
        1 => backend.quantized_add(&Add::subtract(p, q, r, activation)?, &a, &b, &mut y)?,
        2 => backend.quantized_arithmetic(&Arithmetic::multiply(p, q, r, activation)?, &a, &b, &mut y)?,
        3 => backend.quantized_arithmetic(&Arithmetic::squared_difference(p, q, r)?, &a, &b, &mut y)?,
        4 => backend.quantized_arithmetic(&Arithmetic::prelu(p, q, r)?, &a, &b, &mut y)?,
        _ => backend.quantized_softmax(&Softmax::new(p, random.pick(&[0.01, 1.0, 8.0]))?, &a, &mut y)?,
    }
    Ok(output)
}

#[test]
fn every_set_gives_the_references_values() -> Result<()> {
    for seed in 0..600 {
        let expected = results(Reference, seed)?;
        for cpu in KernelSet::ALL.iter().filter_map(|&set| Cpu::detect().with_kernels(set)) {
            ensure!(results(cpu, seed)? == expected, "seed {seed}, on {}", cpu.kernels());
        }
    }
    Ok(())
}
