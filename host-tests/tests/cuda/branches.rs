//! Independent layers run at once in a graph. The stand-in driver runs them backwards, and fails a race.

use std::path::Path;

use anyhow::{Context, Result};
use host_tests::gpu_counts::Inference;
use host_tests::{Case, Loaded};
use tensorlet_cli::host::infer;
use tensorlet_compiler::{Model, Options, Plan, Runner};

use crate::{digits, orin};

#[test]
fn a_chain_stays_in_order() -> Result<()> {
    let counts = Inference::count(&digits(), &orin())?;
    assert_eq!(counts.depth, counts.launches);
    Ok(())
}

/// The first has producers that write different channels of the same pixels. A budget has the plan reuse memory
/// wherever it can, so that a layer must also wait for the readers of what it overwrites.
#[test]
fn branches_run_at_once_unless_they_share_memory() -> Result<()> {
    let (gpu, mut saved) = (orin(), 0);
    for name in ["producers_of_a_concatenation", "onnx_norms_and_einsum"] {
        let case = Case::find(&Path::new("cases").join(name))?.remove(0);
        let Loaded { model: roomy, inputs, .. } = case.load()?.context("the case runs")?;
        let compact = Model::load_with(case.model_path(), &Options::new().ram_budget(1 << 20))?;
        for model in [&roomy, &compact] {
            let plan = Plan::new(model, &gpu)?;
            let mut memory = gpu.zeros([plan.memory_bytes()])?;
            let mut runner = Runner::new(gpu.clone(), &plan, memory.view_mut())?;
            let mut outputs = inputs.blank_outputs(model);
            (0..inputs.count()).try_for_each(|sample| infer(&mut runner, &inputs, &mut outputs, sample))?;
            case.compare(model, &outputs)?;
        }
        let (roomy, compact) = (Inference::count(&roomy, &gpu)?, Inference::count(&compact, &gpu)?);
        assert!(roomy.depth < roomy.launches && roomy.depth <= compact.depth, "{name}");
        saved += compact.depth - roomy.depth;
    }
    assert!(saved > 0, "keeping branches apart shortened no chain");
    Ok(())
}
