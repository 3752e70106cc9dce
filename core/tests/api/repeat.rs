//! A repeated step checks only a few iterations, and must accept just what checking each would.

use tensorlet::hook::Motion::{Fixed, Ring, Stride};
use tensorlet::hook::Place::Arena as InArena;
use tensorlet::hook::{Bound, Motion, Operand, Overlap, Placement, Regions, RepeatedStep, Repetition, Step};
use tensorlet::op::{Add, Conv, Needs};
use tensorlet::{Activation, DType, Error, Quantization};

const REGIONS: Regions = Regions { arena: 128, constants: 0, state: 0 };

const MOTIONS: [Motion; 10] = [
    Fixed,
    Stride(1),
    Stride(-2),
    Stride(8),
    Stride(-8),
    Stride(22),
    Ring { slots: 2, slot_bytes: 8, first: 0 },
    Ring { slots: 2, slot_bytes: 8, first: 1 },
    Ring { slots: 3, slot_bytes: 16, first: 1 },
    Ring { slots: 4, slot_bytes: 3, first: 0 },
];

/// Moves input 0 and the output in every way. Any other input stays at the end of the arena.
fn agrees_with_each_iteration<O: Copy + 'static, const N: usize, const R: usize>(bound: Bound<O, N, R>) {
    let (bound, mut outcomes) = (&*Box::leak(Box::new(bound)), [0; 2]);
    let operands = MOTIONS.into_iter().flat_map(|motion| [0, 8, 16, 30, 96].map(|start| (start, motion)));
    for (input, output) in operands.clone().flat_map(|input| operands.clone().map(move |it| (input, it))) {
        let at = |iteration| {
            let [input, output] =
                [input, output].map(|(start, motion)| motion.moved(InArena(start), iteration));
            let inputs = std::array::from_fn(|index| if index == 0 { input } else { InArena(120) });
            Placement { inputs, output, scratch: 56, packed: 0 }
        };
        let inputs = std::array::from_fn(|index| if index == 0 { input.1 } else { Fixed });
        for iterations in [1, 2, 3, 5, 12, 40] {
            let expected = (0..iterations).all(|iteration| Step::at(bound, at(iteration), REGIONS).is_ok());
            let step =
                RepeatedStep::new(bound, at(0), Repetition { iterations, inputs, output: output.1 }, REGIONS);
            assert_eq!(step.is_ok(), expected, "{input:?} to {output:?}, {iterations} times");
            outcomes[usize::from(expected)] += 1;
            if let Ok(step) = step {
                // An iteration past the last would have an unchecked place.
                assert!((0..50).all(|number| step.at(number).placement() == at(number.min(iterations - 1))));
            }
        }
    }
    assert!(outcomes.iter().all(|&count| count > 3000), "{outcomes:?}");
}

fn addition() -> Result<Bound<impl Copy + use<>, 2, { tensorlet::MAX_RANK }>, Error> {
    let (unit, row) = (Quantization::new(1.0, 0), Operand::contiguous(DType::I16, &[4])?);
    Add::new(unit, unit, unit, Activation::None)?.bind(&row, &row, &row)
}

#[test]
fn aligned_operands_that_may_be_in_place() -> Result<(), Error> {
    addition().map(agrees_with_each_iteration)
}

#[test]
fn an_output_that_may_lead_its_input_and_scratch() -> Result<(), Error> {
    let row = Operand::contiguous(DType::I8, &[1, 8])?;
    let conv = Conv::fully_connected(8).bind(&row, &row)?;
    agrees_with_each_iteration(conv.for_kernel(Needs::new(0, 4), [Overlap::Lead(4)]));
    Ok(())
}

#[test]
fn motions_take_operands_where_they_say() {
    let places = |motion: Motion| [0, 1, 2, 3].map(|iteration| motion.moved(InArena(40), iteration));
    assert_eq!(places(Stride(-8)), [40, 32, 24, 16].map(InArena));
    assert_eq!(places(Ring { slots: 3, slot_bytes: 16, first: 1 }), [40, 56, 24, 40].map(InArena));
}

#[test]
fn a_billion_iterations_are_checked_at_once_and_offsets_cannot_wrap() -> Result<(), Error> {
    let bound = &*Box::leak(Box::new(addition()?));
    let at = Placement { inputs: [InArena(0), InArena(0)], output: InArena(8), scratch: 0, packed: 0 };
    let accepts = |iterations, output, arena| {
        let repetition = Repetition { iterations, inputs: [Fixed; 2], output };
        RepeatedStep::new(bound, at, repetition, Regions { arena, ..REGIONS }).is_ok()
    };
    let needed = 2_000_000_014;
    assert_eq!([needed, needed - 1].map(|arena| accepts(1_000_000_000, Stride(2), arena)), [true, false]);
    // Iterations 0, 2 and 4 would all have one place.
    assert!(!accepts(5, Stride(isize::MIN), 128));
    assert!(!accepts(0, Fixed, 128));
    assert!(!accepts(2, Ring { slots: 0, slot_bytes: 8, first: 0 }, 128));
    Ok(())
}
