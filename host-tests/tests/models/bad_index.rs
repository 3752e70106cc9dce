//! What a model gives when an index that it computes is out of range.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use host_tests::{Case, Loaded};
use tensorlet::Cpu;
use tensorlet_cli::host::infer;
use tensorlet_compiler::{HostMemory, Plan, Runner};

/// In the case `gathers`, this input picks among five rows for the outputs from `FIRST_LOOKUP` on.
const ROWS: usize = 2;
const FIRST_LOOKUP: usize = 6;

#[test]
fn its_lookup_gives_zeros_and_the_rest_of_the_model_runs() -> Result<()> {
    let case = Case::find(&Path::new(env!("CARGO_MANIFEST_DIR")).join("cases/gathers"))?.remove(0);
    let Loaded { model, inputs, .. } = case.load()?.context("the case is a refusal")?;
    let plan = Plan::new(&model, &Cpu::detect())?;
    let mut memory = HostMemory::new(plan.memory_bytes());
    let mut runner = Runner::new(Cpu::detect(), &plan, memory.view_mut())?;
    let mut good = inputs.blank_outputs(&model);

    for bad in [5, -6, i32::MAX, i32::MIN] {
        infer(&mut runner, &inputs, &mut good, 0)?;
        inputs.sample(0).enumerate().try_for_each(|(index, bytes)| runner.write_input_bytes(index, bytes))?;
        runner.write_input(ROWS, &[0, bad, 1, 2])?;
        let error = runner.run().err().with_context(|| format!("row {bad} was accepted"))?;
        ensure!(error.to_string().contains(&bad.to_string()), "{error}");

        for (index, (output, good)) in model.outputs().zip(good.sample(0)).enumerate() {
            let mut got = vec![0; good.len()];
            runner.read_output_bytes(index, &mut got)?;
            let zero = output.quantization().map_or(0, |codes| codes.zero_point() as u8);
            let expected = if index < FIRST_LOOKUP { good.to_vec() } else { vec![zero; good.len()] };
            ensure!(got == expected, "output {index} with row {bad} is {got:?}");
        }
    }
    Ok(())
}
