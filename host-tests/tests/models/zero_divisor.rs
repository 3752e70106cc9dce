//! What a model gives when it divides an int32 by zero.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use host_tests::{Case, Loaded};
use tensorlet::{Cpu, ErrorKind};
use tensorlet_compiler::{HostMemory, Plan, Runner};

/// In the case `arithmetic_integers`, these outputs come from its first two inputs.
const SUM: usize = 0;
const QUOTIENTS: [usize; 3] = [13, 15, 17];

#[test]
fn the_quotient_is_zero_and_the_rest_of_the_model_runs() -> Result<()> {
    [Cpu::detect(), Cpu::threaded(3).sharing_everything()].into_iter().try_for_each(divide_by_zero)
}

fn divide_by_zero(cpu: Cpu) -> Result<()> {
    let case =
        Case::find(&Path::new(env!("CARGO_MANIFEST_DIR")).join("cases/arithmetic_integers"))?.remove(0);
    let Loaded { model, inputs, .. } = case.load()?.context("the case is a refusal")?;
    let plan = Plan::new(&model, &cpu)?;
    let mut memory = HostMemory::new(plan.memory_bytes());
    let mut runner = Runner::new(cpu, &plan, memory.view_mut())?;

    inputs.sample(0).enumerate().try_for_each(|(index, bytes)| runner.write_input_bytes(index, bytes))?;
    runner.write_input(0, &[-7; 33])?;
    runner.write_input(1, &[0, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2])?;
    let error = runner.run().err().context("the zero went unnoticed")?;
    ensure!(error.to_string().contains(&ErrorKind::ZeroDivisor.to_string()), "{error}");

    let expected = QUOTIENTS.into_iter().zip([[0, -3], [0, -4], [0, 1]]).chain([(SUM, [-7, -5])]);
    for (index, first_two) in expected {
        let mut got = [0_i32; 33];
        runner.read_output(index, &mut got)?;
        ensure!(got[..2] == first_two, "output {index} is {got:?}");
    }
    Ok(())
}
