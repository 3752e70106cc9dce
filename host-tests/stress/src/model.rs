//! Any file is refused in words, or it compiles and gives the same bits on `Cpu` as on `Reference`.

use tensorlet::{Backend, Cpu, DType, ErrorKind, Host, KernelSet, Reference};
use tensorlet_compiler::{
    Error, Generated, HostMemory, Layer, Model, ModelFile, Options, Plan, Runner, State,
};

/// A changed dimension can make a valid model that is too large to run here.
const MAX_BYTES_TO_RUN: usize = 1 << 16;
const MAX_MACS_TO_RUN: u64 = 1 << 20;
/// Damage can make a loop endless, and loops nest.
const MAX_ITERATIONS: u32 = 20;

/// How far a file got.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// It was turned down, in these words.
    Refused(String),
    /// It is too large to run, or met a bad index or a zero divisor.
    Planned,
    /// It gave outputs of these bytes.
    Ran(Vec<Vec<u8>>),
}

/// Imports, plans, generates and runs the file, and panics if anything is amiss.
pub fn exercise(bytes: &[u8]) -> Outcome {
    // The damage picks the set, so that each gets its share.
    let kernels =
        KernelSet::ALL[bytes.iter().map(|&byte| usize::from(byte)).sum::<usize>() % KernelSet::ALL.len()];
    let outcome = load(bytes).and_then(|model| {
        if Plan::new(&model, &kernels).is_ok() {
            Generated::new("damaged", &model, kernels).expect("what can be planned can be generated");
        }
        compare_backends(model)
    });
    outcome.unwrap_or_else(|error| {
        let message = error.to_string();
        assert!(
            !message.is_empty() && !message.contains(|c: char| c.is_control() && c != '\n'),
            "{message:?}"
        );
        Outcome::Refused(message)
    })
}

/// Named axes get a short length.
fn load(bytes: &[u8]) -> Result<Model, Error> {
    let (file, mut options) = (
        ModelFile::from_bytes(bytes.into())?,
        Options::new().state(State::Keep).max_iterations(MAX_ITERATIONS),
    );
    if file.is_onnx() {
        for input in file.inputs(&options.clone().batch(1)).unwrap_or_default() {
            options = input.axis_names.iter().flatten().fold(options, |options, name| options.dim(name, 3));
        }
    }
    file.load(&options)
}

fn compare_backends(model: Model) -> Result<Outcome, Error> {
    let plan = Plan::new(&model, &Cpu::detect())?;
    let macs: u64 = plan.layers().iter().map(Layer::macs).fold(0, u64::saturating_add);
    if plan.memory_bytes() > MAX_BYTES_TO_RUN || macs > MAX_MACS_TO_RUN {
        return Ok(Outcome::Planned);
    }
    Ok(match (run(&model, Cpu::detect(), Give::Outputs), run(&model, Reference, Give::Outputs)) {
        (Ok(cpu), Ok(reference)) => {
            if cpu != reference {
                check_first_difference(&model.for_tracing())?;
            }
            Outcome::Ran(reference)
        }
        (Err(cpu), Err(reference)) if is_fault_of_the_data(&cpu) => {
            assert_eq!(cpu.to_string(), reference.to_string());
            Outcome::Planned
        }
        (cpu, reference) => panic!("what can be planned can run: {:?}, {:?}", cpu.err(), reference.err()),
    })
}

/// The order of a sum of floats is the backend's own, and damage leaves no bound on what that changes. A function of
/// floats may differ in its last bits.
fn check_first_difference(model: &Model) -> Result<(), Error> {
    let plan = Plan::new(model, &Cpu::detect())?;
    let (cpu, reference) = (run(model, Cpu::detect(), Give::Layers)?, run(model, Reference, Give::Layers)?);
    let first = cpu.iter().zip(&reference).position(|(cpu, reference)| cpu != reference);
    let layer = first.and_then(|step| plan.steps().nth(step));
    // A trace has only the last iteration of a loop that depends on the data, so any of its layers may be the cause.
    let looped =
        plan.tests().filter(|(.., bound)| bound.is_some()).map(|(test, [body, _], _)| test..body.end);
    let mut causes = looped.filter(|layers| layer.is_some_and(|it| it < layers.end)).flatten().chain(layer);
    let is_close = first.is_some_and(|step| are_last_bits_apart(&cpu[step], &reference[step]));
    let may_differ = |cause: usize| {
        let it = &plan.layers()[cause];
        it.sums_floats() || (it.approximates_floats() && (is_close || Some(cause) != layer))
    };
    assert!(causes.any(may_differ), "the backends differ from step {first:?}");
    Ok(())
}

/// The documented error of a function of `f32`, and as much again for libm's.
fn are_last_bits_apart(a: &[u8], b: &[u8]) -> bool {
    let pairs = a.as_chunks().0.iter().zip(b.as_chunks().0);
    pairs.map(|(&a, &b)| (f32::from_le_bytes(a), f32::from_le_bytes(b))).all(|(a, b)| {
        a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() <= 10.0 * f32::EPSILON * b.abs().max(1.0)
    })
}

#[derive(PartialEq)]
enum Give {
    Outputs,
    Layers,
}

fn run(model: &Model, backend: impl Backend<Memory = Host>, give: Give) -> Result<Vec<Vec<u8>>, Error> {
    let plan = Plan::new(model, &backend)?;
    let mut memory = HostMemory::new(plan.memory_bytes());
    let mut runner = Runner::new(backend, &plan, memory.view_mut())?;
    for (index, input) in model.inputs().enumerate() {
        let code = |at: usize| ((at + index) * 151 % 256) as u8;
        let bytes: Vec<_> = match input.dtype() {
            DType::F32 => (0..input.elements())
                .flat_map(|at| (f32::from(code(at)) / 32.0 - 4.0).to_le_bytes())
                .collect(),
            DType::Bool => (0..input.bytes()).map(|at| code(at) >> 7).collect(),
            _ => (0..input.bytes()).map(code).collect(),
        };
        runner.write_input_bytes(index, &bytes)?;
    }
    if give == Give::Layers {
        return runner.run_traced();
    }
    runner.run()?;
    let read = |(index, output): (usize, &tensorlet_compiler::TensorInfo)| {
        let mut bytes = vec![0; output.bytes()];
        runner.read_output_bytes(index, &mut bytes).map(|()| bytes)
    };
    model.outputs().enumerate().map(read).collect()
}

fn is_fault_of_the_data(error: &Error) -> bool {
    let kind = error.backend_error().map(tensorlet::Error::kind);
    matches!(kind, Some(ErrorKind::ZeroDivisor | ErrorKind::OutOfRange { .. } | ErrorKind::Unending { .. }))
}
