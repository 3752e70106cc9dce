//! Placing ops in a model's memory. The safety of every planned run rests on these checks.

use tensorlet::hook::Place::{Arena as InArena, Constants, State};
use tensorlet::hook::{Bound, Machine, Operand, Overlap, Placement, Regions, Step};
use tensorlet::op::{Add, Conv, Convert, Lookup, Lstm, Needs, Softmax};
use tensorlet::{Activation, Arena, Cpu, DType, Error, Layout, Quantization};

const UNIT: Quantization = Quantization::new(1.0, 0);
const REGIONS: Regions = Regions { arena: 128, constants: 32, state: 0 };
const OVERLAP: Option<&str> = Some("step: the output overlaps an input");

fn codes(dims: &[usize]) -> Operand {
    Operand::contiguous(DType::I8, dims).unwrap()
}

#[track_caller]
fn assert_outcome<O: Copy, const N: usize, const R: usize>(
    bound: Bound<O, N, R>,
    at: Placement<N>,
    refusal: Option<&str>,
) {
    let message = Step::new(bound, at, REGIONS).err().map(|error| error.to_string());
    assert_eq!(message.as_deref(), refusal, "{at:?}");
}

fn tensors_at<const N: usize>(inputs: [usize; N], output: usize) -> Placement<N> {
    Placement { inputs: inputs.map(InArena), output: InArena(output), scratch: 0, packed: 0 }
}

#[test]
fn each_part_must_be_inside_aligned_and_apart() -> Result<(), Error> {
    let conv = Conv::fully_connected(8).bind(&codes(&[2, 8]), &codes(&[2, 8]))?;
    let conv = conv.for_kernel(Needs::new(24, 8), [Overlap::Never]);
    let good = Placement { inputs: [InArena(16)], output: InArena(48), scratch: 80, packed: 0 };
    let saturated = format!("step: a region has length 128 but needs {}", usize::MAX);
    for (at, refusal) in [
        (Placement { output: InArena(112), packed: 8, scratch: 32, ..good }, None),
        (Placement { inputs: [Constants(16)], output: InArena(16), scratch: 120, ..good }, None),
        (Placement { output: InArena(113), ..good }, Some("step: a region has length 128 but needs 129")),
        (Placement { output: InArena(usize::MAX - 3), ..good }, Some(saturated.as_str())),
        (Placement { inputs: [InArena(113)], ..good }, Some("step: a region has length 128 but needs 129")),
        (Placement { inputs: [Constants(17)], ..good }, Some("step: a region has length 32 but needs 33")),
        (Placement { scratch: 124, ..good }, Some("step: a region has length 128 but needs 132")),
        (Placement { packed: 12, ..good }, Some("step: a region has length 32 but needs 36")),
        (Placement { scratch: 82, ..good }, Some("step: the scratch is not aligned to 4 bytes")),
        (Placement { packed: 1, ..good }, Some("step: the packed filter is not aligned to 4 bytes")),
        (Placement { output: InArena(65), ..good }, Some("step: the scratch overlaps the output")),
        (Placement { inputs: [InArena(87)], ..good }, Some("step: the scratch overlaps an input")),
    ] {
        assert_outcome(conv, at, refusal);
    }
    Ok(())
}

#[test]
fn an_output_meets_its_input_only_as_the_kernel_allows() -> Result<(), Error> {
    let conv = Conv::fully_connected(8).bind(&codes(&[2, 8]), &codes(&[2, 8]))?;
    for output in 0..=64 {
        let apart = output <= 16 || output >= 48;
        for (overlap, allowed) in
            [(Overlap::Never, false), (Overlap::InPlace, output == 32), (Overlap::Lead(5), output <= 27)]
        {
            let refusal = OVERLAP.filter(|_| !(apart || allowed));
            assert_outcome(conv.for_kernel(Needs::new(0, 0), [overlap]), tensors_at([32], output), refusal);
        }
    }
    Ok(())
}

#[test]
fn working_in_place_takes_the_same_layout_and_element_size() -> Result<(), Error> {
    let (matrix, row) = (codes(&[4, 4]), codes(&[4]));
    let add = Add::new(UNIT, UNIT, UNIT, Activation::None)?.bind(&matrix, &row, &matrix)?;
    assert_outcome(add, tensors_at([0, 32], 0), None);
    assert_outcome(add, tensors_at([0, 32], 1), OVERLAP);
    assert_outcome(add, tensors_at([0, 32], 32), OVERLAP);

    let transposed = Operand::new(DType::I8, &Layout::new([4, 4])?.permute([1, 0])?)?;
    assert_outcome(Softmax::new(UNIT, 1.0)?.bind(&matrix, &matrix)?, tensors_at([0], 0), None);
    assert_outcome(Softmax::new(UNIT, 1.0)?.bind(&matrix, &transposed)?, tensors_at([0], 0), OVERLAP);

    let floats = Operand::contiguous(DType::F32, &[4])?;
    let (widen, narrow) =
        (Convert::dequantize(UNIT).bind(&row, &floats)?, Convert::quantize(UNIT).bind(&floats, &row)?);
    assert_outcome(widen, tensors_at([0], 0), OVERLAP);
    assert_outcome(widen, tensors_at([1], 8), None);
    assert_outcome(widen, tensors_at([0], 6), Some("step: the output is not aligned to 4 bytes"));
    assert_outcome(narrow, tensors_at([6], 0), Some("step: an input is not aligned to 4 bytes"));
    Ok(())
}

#[test]
fn a_machine_refuses_regions_that_are_short_or_misaligned() -> Result<(), Error> {
    let softmax = Softmax::new(UNIT, 1.0)?.bind(&codes(&[4]), &codes(&[4]))?;
    let step = Step::new(softmax, tensors_at([0], 8), REGIONS)?;
    for (arena_bytes, constant_bytes, refusal) in [
        (0..128, 0..32, None),
        (0..127, 0..32, Some("step: the arena has length 127 but needs 128")),
        (4..132, 0..32, Some("step: the arena is not aligned to 8 bytes")),
        (0..128, 0..31, Some("step: the constant region has length 31 but needs 32")),
        (0..128, 4..36, Some("step: the constant region is not aligned to 8 bytes")),
    ] {
        let (mut arena, constants) = (Arena::<136>::new(), Arena::<40>::new());
        let regions = (&mut arena.as_bytes_mut()[arena_bytes], &constants.as_bytes()[constant_bytes]);
        let outcome = Machine::new(&mut Cpu::new(), regions.0.into(), regions.1.into()).softmax(&step);
        assert_eq!(outcome.err().map(|error| error.to_string()).as_deref(), refusal);
        assert_eq!(arena.as_bytes() == &[0; 136], refusal.is_some(), "only an accepted step writes");
    }
    Ok(())
}

#[test]
fn what_is_written_is_never_constant_and_state_is_a_region_apart() -> Result<(), Error> {
    let add = Add::new(UNIT, UNIT, UNIT, Activation::None)?.bind(&codes(&[8]), &codes(&[8]), &codes(&[8]))?;
    let regions = Regions { state: 16, ..REGIONS };
    for (inputs, output, refusal) in [
        ([InArena(4), Constants(4)], State(0), None),
        ([State(4), InArena(0)], State(0), OVERLAP),
        ([InArena(0); 2], State(9), Some("step: a region has length 16 but needs 17")),
        ([InArena(0); 2], Constants(8), Some("step: the output overlaps the constants")),
    ] {
        let step = Step::new(add, Placement { inputs, output, scratch: 0, packed: 0 }, regions);
        assert_eq!(step.err().map(|error| error.to_string()).as_deref(), refusal);
    }

    let step = Step::new(add, Placement { output: State(0), ..tensors_at([0; 2], 0) }, regions)?;
    let (mut arena, constants) = (Arena::<128>::new(), Arena::<32>::new());
    let outcome = Machine::new(&mut Cpu::new(), arena.view_mut(), constants.view()).add(&step);
    assert_eq!(outcome.unwrap_err().to_string(), "step: the state has length 0 but needs 16");
    Ok(())
}

#[test]
fn an_updated_input_shares_no_byte() -> Result<(), Error> {
    let [gates, weights, state] = [&[4][..], &[4, 1], &[1]].map(|dims| Operand::contiguous(DType::F32, dims));
    let (gates, weights, state) = (gates?, weights?, state?);
    let lstm = Lstm::float().bind(&gates, &weights, &state, &state, &state)?;
    for (hidden, cell, output, refusal) in [
        (InArena(16), InArena(20), 24, None),
        (InArena(16), InArena(20), 20, OVERLAP),
        (InArena(16), InArena(16), 24, Some("step: an updated input overlaps another")),
        (InArena(12), InArena(20), 24, Some("step: an updated input overlaps another")),
        (InArena(16), Constants(16), 24, Some("step: an updated input overlaps the constants")),
    ] {
        let inputs = [InArena(0), Constants(0), hidden, cell];
        assert_outcome(lstm, Placement { inputs, ..tensors_at([0; 4], output) }, refusal);
    }
    Ok(())
}

#[test]
fn no_kernel_can_claim_to_write_a_convolutions_input() -> Result<(), Error> {
    let conv = Conv::fully_connected(8).bind(&codes(&[8]), &codes(&[8]))?;
    assert_eq!(conv.for_kernel(Needs::new(0, 0), [Overlap::Updated]).overlaps(), [Overlap::Never]);
    Ok(())
}

#[test]
fn a_lookup_may_replace_its_codes_but_never_its_table() -> Result<(), Error> {
    let bytes = codes(&[256]);
    assert_eq!(Lookup::bytes().bind(&bytes, &bytes, &bytes)?.overlaps(), [Overlap::InPlace, Overlap::Never]);
    Ok(())
}

#[test]
fn operands_interleave_only_where_they_share_no_byte() -> Result<(), Error> {
    let mut slices = Vec::new();
    for (dtype, pitch, channels) in
        [(DType::I8, 6, 2), (DType::I8, 12, 3), (DType::I8, 4, 1), (DType::F16, 3, 1)]
    {
        for strides in [[2 * pitch, pitch, 1], [-3 * pitch, pitch, 1], [2 * pitch, pitch, 2]] {
            let layout =
                Layout::strided([2, 2, channels], strides, usize::from(strides[0] < 0) * 3 * pitch as usize)?;
            slices.push((Operand::new(dtype, &layout)?, layout));
        }
    }
    let bytes = |(operand, layout): &(Operand, Layout<3>), start: usize| -> Vec<usize> {
        let [_, _, channels] = layout.dims();
        let offsets = (0..4 * channels).filter_map(|at| layout.offset_of([at % 2, at / 2 % 2, at / 4]));
        let size = operand.dtype().size();
        offsets.flat_map(|offset| (0..size).map(move |byte| start + offset * size + byte)).collect()
    };
    for (a, b) in slices.iter().flat_map(|a| slices.iter().map(move |b| (a, b))) {
        for starts in (0..14 * 14).map(|both| [both / 14, both % 14]) {
            let others = bytes(b, starts[1]);
            let are_apart = bytes(a, starts[0]).iter().all(|byte| !others.contains(byte));
            assert!(are_apart || !a.0.interleaves(&b.0, starts), "{a:?} {b:?} {starts:?}");
        }
    }
    let pair = &slices[0].0;
    let apart: Vec<_> = (0..8).filter(|&start| pair.interleaves(pair, [0, start])).collect();
    assert_eq!(apart, [2, 3, 4]);
    Ok(())
}
