//! Runs the cases of every op on a backend, and compares with [`Reference`].

use tensorlet::hook::{BoundConv, Family, Kernels};
use tensorlet::{Arena, Backend, Cpu, Error, KernelSet, Reference, ViewMut};

use crate::bench::{Bench, Images};
use crate::case::{Case, Op, TENSOR_CAPACITY, Values};
use crate::failure::{Text, ensure};
use crate::generate::{BOARD_FAMILIES, FAMILIES};
use crate::shapes::Shapes;
use crate::sizes::{DEVICE_BYTES, ON_HOST, REFERENCE_BYTES};
use crate::{Coverage, Failure, Random, Summary, Tally};

/// The number of ops that [`check`] has cases of.
pub const OPS: u32 = FAMILIES.len() as u32;

/// With fewer cases of each op, chance alone may leave something unreached.
const CASES_FOR_COVERAGE: u32 = 2000;

/// All that [`check_cpu`] works in. It starts as zeros, so a `static` one takes no flash.
#[derive(Default)]
pub struct Memory {
    pub(crate) device: Arena<DEVICE_BYTES>,
    pub(crate) workspace: Workspace,
}

const _: () = assert!(ON_HOST || size_of::<Memory>() <= 300_000);

impl Memory {
    /// Zeros.
    pub const fn new() -> Self {
        const { Self { device: Arena::new(), workspace: Workspace::new() } }
    }
}

/// The host memory that [`check`] works in.
pub struct Workspace {
    pub(crate) values: Values,
    images: Images,
    reference: Arena<REFERENCE_BYTES>,
    pub(crate) expected: [u8; TENSOR_CAPACITY],
    pub(crate) got: [u8; TENSOR_CAPACITY],
}

impl Workspace {
    /// Zeros.
    pub const fn new() -> Self {
        const {
            Self {
                values: Values::new(),
                images: Images::new(),
                reference: Arena::new(),
                expected: [0; _],
                got: [0; _],
            }
        }
    }
}

impl Default for Workspace {
    fn default() -> Self {
        Self::new()
    }
}

/// Runs `cases` cases of each op on `cpu`.
///
/// # Errors
/// As [`check`], and if 2000 cases or more hardly reached some kernel of its set.
pub fn check_cpu(mut cpu: Cpu, cases: u32, memory: &mut Memory) -> Result<Summary, Failure> {
    let mut coverage = Coverage::new(cpu.kernels());
    let Memory { device, workspace } = memory;
    let tally = check(&mut cpu, device.view_mut(), cases, workspace, &mut |kernel, conv, dead_channel| {
        coverage.record(kernel, conv, dead_channel);
    })?;
    if cases >= CASES_FOR_COVERAGE {
        coverage.check()?;
        ensure!(tally.overlapped() >= cases, "only {} outputs overlapped an input", tally.overlapped());
    }
    Ok(Summary { tally, coverage })
}

/// As [`check_cpu`], for only those cases that the set's own convolution kernels take. For any other, a set runs the
/// code of one that it extends.
///
/// # Errors
/// At the first wrong output or stray write, or if some kernel of the set was hardly reached.
pub fn check_own_kernels(mut cpu: Cpu, cases: u32, memory: &mut Memory) -> Result<Coverage, Failure> {
    let (set, Memory { device, workspace }) = (cpu.kernels(), memory);
    let is_own = |case: &Case<'_>| {
        let Op::Conv { conv, weights, .. } = case.op else { return Ok(false) };
        let conv = conv.bind(&case.operands.inputs[0], &case.operands.output)?;
        Ok(set.choose_conv(&conv, &weights.check(&conv)?).0.set() == set.name())
    };
    let mut coverage = Coverage::new(set);
    check_chosen(
        &mut cpu,
        device.view_mut(),
        (cases, &is_own),
        workspace,
        &mut |kernel, conv, dead_channel| {
            coverage.record(kernel, conv, dead_channel);
        },
    )?;
    coverage.check_own().map(|()| coverage)
}

/// The kernels that [`check_cpu`] would reach with `set`. Nothing is run.
///
/// # Errors
/// If a case is not valid.
pub fn survey(set: KernelSet, cases: u32, workspace: &mut Workspace) -> Result<Coverage, Failure> {
    let mut coverage = Coverage::new(set);
    let has_vectors = set.conv_kernels().any(|kernel| kernel.spec().family == Family::VectorI8);
    let families = if has_vectors { FAMILIES.len() } else { BOARD_FAMILIES };
    for (family, seed) in seeds(cases).filter(|&(family, _)| family < families) {
        let case = FAMILIES[family].case(seed, &mut workspace.values)?;
        if let Op::Conv { conv, weights, has_dead_channel } = case.op {
            let conv = conv.bind(&case.operands.inputs[0], &case.operands.output)?;
            coverage.record(&set.choose_conv(&conv, &weights.check(&conv)?).0, &conv, has_dead_channel);
        }
    }
    Ok(coverage)
}

/// Runs `cases` cases of each op on `backend`, in [`DEVICE_BYTES`] of its memory for each thread, aligned as an arena is.
/// `observe` is told each convolution's kernel and shape, and whether a huge bias swamps one of its channels.
///
/// # Errors
/// At the first wrong output or stray write, or if 2000 cases or more were mostly saturated or missed a shape.
pub fn check<B: Backend>(
    backend: &mut B,
    device: ViewMut<'_, u8, 1, B::Memory>,
    cases: u32,
    workspace: &mut Workspace,
    observe: &mut dyn FnMut(&B::ConvKernel, &BoundConv, bool),
) -> Result<Tally, Failure> {
    let (tally, shapes) = check_chosen(backend, device, (cases, &|_| Ok(true)), workspace, observe)?;
    if cases >= CASES_FOR_COVERAGE {
        tally.check_saturation()?;
        shapes.check()?;
    }
    Ok(tally)
}

type IsChosen<'a> = &'a dyn Fn(&Case<'_>) -> Result<bool, Error>;

fn check_chosen<B: Backend>(
    backend: &mut B,
    mut device: ViewMut<'_, u8, 1, B::Memory>,
    (cases, is_chosen): (u32, IsChosen<'_>),
    workspace: &mut Workspace,
    observe: &mut dyn FnMut(&B::ConvKernel, &BoundConv, bool),
) -> Result<(Tally, Shapes), Failure> {
    let Workspace { values, images, reference, expected, got } = workspace;
    let (mut tally, mut shapes) = (Tally::new(cases), Shapes::default());
    for (family, seed) in seeds(cases) {
        let mut kernel = Text::<48>::new(format_args!("{}", backend.name()));
        let mut run =
            || {
                let case = FAMILIES[family].case(seed, values)?;
                if !is_chosen(&case)? {
                    return Ok(());
                }
                Bench::new(&mut Reference, reference.view_mut(), images, None)
                    .run(&case, &case.operands.contiguous()?, expected, &mut |_, _| {})
                    .map_err(|why| Failure::new(format_args!("on the reference, {why}")))?;
                let overlapped = Bench::new(backend, device.view_mut(), images, Some(Random::new(!seed)))
                    .run(&case, &case.operands, got, &mut |chosen, conv| {
                        kernel = Text::new(format_args!("{chosen}"));
                        observe(chosen, conv, matches!(case.op, Op::Conv { has_dead_channel: true, .. }));
                    })?;
                let bytes = case.output_bytes();
                compare(&case, &got[..bytes], &expected[..bytes], overlapped)?;
                shapes.record(FAMILIES[family].name, &case)?;
                tally.record(family, &expected[..bytes], case.limits, overlapped);
                Ok(())
            };
        run().map_err(|why: Failure| {
            Failure::new(format_args!("{}, seed {seed}, kernel {kernel}: {why}", FAMILIES[family].name))
        })?;
    }
    Ok((tally, shapes))
}

/// Each op's index with each seed, so that fewer cases are a prefix of more.
fn seeds(cases: u32) -> impl Iterator<Item = (usize, u32)> {
    (0..cases).flat_map(|seed| (0..FAMILIES.len()).map(move |family| (family, seed)))
}

pub(crate) fn compare(case: &Case<'_>, got: &[u8], expected: &[u8], overlapped: bool) -> Result<(), Failure> {
    let difference = match case.op {
        Op::Lstm { .. } if case.operands.output.dtype() == tensorlet::DType::F32 => {
            first_far_float(got, expected)
        }
        _ => got.iter().zip(expected).position(|(got, expected)| got != expected),
    };
    let Some(index) = difference else {
        return Ok(());
    };
    Err(Failure::new(format_args!(
        "byte {index} of output {:?} is {}, not {}; the input is {:?}{}",
        case.operands.output.layout().dims(),
        got[index].cast_signed(),
        expected[index].cast_signed(),
        case.operands.inputs[0].layout().dims(),
        if overlapped { ", overlapped" } else { "" },
    )))
}

/// For an op that takes `exp` and `tanh`, which each device rounds in its own way. It counts bytes.
fn first_far_float(got: &[u8], expected: &[u8]) -> Option<usize> {
    let mut pairs = got.as_chunks().0.iter().zip(expected.as_chunks().0);
    let is_near = |got: f32, expected: f32| (got - expected).abs() <= 1e-5 * expected.abs().max(1.0);
    let index = pairs
        .position(|(&got, &expected)| !is_near(f32::from_ne_bytes(got), f32::from_ne_bytes(expected)))?;
    Some(index * size_of::<f32>())
}
