//! The recorded cases, through a `Runner` on every backend.

use anyhow::{Context, Result, ensure};
use host_tests::{Case, Deferred, Loaded};
use tensorlet::{Backend, Cpu, Memory, Reference, ViewMut};
use tensorlet_cli::host::infer;
use tensorlet_compiler::{HostMemory, Plan, Runner};
use tensorlet_suite::Random;

const GUARD_BYTES: usize = 64;

#[test]
fn on_reference() -> Result<()> {
    each_case(&Reference, |case, loaded, plan| {
        let mut memory = HostMemory::new(plan.memory_bytes() + 2 * GUARD_BYTES);
        check(Reference, memory.view_mut(), case, loaded, plan)
    })
}

#[test]
fn on_cpu() -> Result<()> {
    each_case(&Cpu::detect(), |case, loaded, plan| {
        let mut memory = HostMemory::new(plan.memory_bytes() + 2 * GUARD_BYTES);
        check(Cpu::detect(), memory.view_mut(), case, loaded, plan)
    })
}

#[test]
fn on_deferred() -> Result<()> {
    let device = Deferred::default();
    each_case(&device, |case, loaded, plan| {
        let mut memory = device.allocate(plan.memory_bytes() + 2 * GUARD_BYTES)?;
        check(device.clone(), memory.view_mut(), case, loaded, plan)
    })
}

#[test]
fn refusals_name_their_causes() -> Result<()> {
    let refusals = Case::own_refusals()?;
    ensure!(!refusals.is_empty(), "there is no refusal");
    refusals.iter().try_for_each(|case| case.load().map(drop).with_context(|| case.name()))
}

fn each_case(backend: &impl Backend, check: impl Fn(&Case, &Loaded, &Plan<'_>) -> Result<()>) -> Result<()> {
    let mut ran = 0;
    for case in Case::own()? {
        if let Some(loaded) = case.load().with_context(|| case.name())? {
            check(&case, &loaded, &Plan::new(&loaded.model, backend)?).with_context(|| case.name())?;
            ran += 1;
        }
    }
    ensure!(ran > 0, "every case was a refusal");
    Ok(())
}

/// Runs the case in junk of exactly the planned size, which `memory` has between its guards.
fn check<B: Backend + Clone>(
    mut backend: B,
    mut memory: ViewMut<'_, u8, 1, B::Memory>,
    case: &Case,
    Loaded { model, inputs, .. }: &Loaded,
    plan: &Plan<'_>,
) -> Result<()> {
    let needed = plan.memory_bytes();
    let mut junk = vec![0; memory.len()];
    Random::new(1).fill(&mut junk);
    backend.write(&mut memory, &junk)?;

    for (start, bytes) in [(GUARD_BYTES, needed - 1), (GUARD_BYTES + 4, needed)] {
        let refusal = Runner::new(backend.clone(), plan, part(&mut memory, start, bytes)?).err();
        let refusal = refusal.with_context(|| format!("{bytes} bytes at {start} were accepted"))?;
        ensure!(refusal.to_string().contains(&format!("needs {needed} bytes aligned to 8")), "{refusal}");
    }

    let mut outputs = inputs.blank_outputs(model);
    let mut runner = Runner::new(backend.clone(), plan, part(&mut memory, GUARD_BYTES, needed)?)?;
    (0..inputs.count()).try_for_each(|sample| infer(&mut runner, inputs, &mut outputs, sample))?;
    drop(runner);
    case.compare(model, &outputs)?;

    let mut after = vec![0; memory.len()];
    backend.read(&memory, &mut after)?;
    for guard in [0..GUARD_BYTES, GUARD_BYTES + needed..junk.len()] {
        ensure!(after[guard.clone()] == junk[guard.clone()], "the guard at {guard:?} was overwritten");
    }
    Ok(())
}

fn part<'a, M: Memory>(
    whole: &'a mut ViewMut<'_, u8, 1, M>,
    start: usize,
    bytes: usize,
) -> Result<ViewMut<'a, u8, 1, M>> {
    Ok(whole.view_mut().split_at(0, start)?.1.split_at(0, bytes)?.0)
}
