//! Which layers `Cpu` joins, and that joining them changes no bit.

use std::io::{self, Write};

use anyhow::{Context, Result, ensure};
use host_tests::{Case, Loaded};
use tensorlet::{Cpu, KernelSet, Reference};
use tensorlet_cli::host::HostTarget;
use tensorlet_compiler::{Model, Plan};

fn operators(model: &Model, kernels: &impl tensorlet::hook::Kernels) -> Result<String> {
    Ok(Plan::new(model, kernels)?.layers().iter().map(|layer| layer.operator()).collect::<Vec<_>>().join(" "))
}

#[test]
fn joined_layers_give_the_bits_of_those_in_a_trace() -> Result<()> {
    let (cpu, mut joined) = (Cpu::detect(), Vec::new());
    if cpu.kernels() == KernelSet::Portable {
        return Ok(writeln!(io::stderr(), "NOT RUN: joined layers, since this processor has no vectors")?);
    }
    for case in Case::own()? {
        let Some(Loaded { model, inputs, .. }) = case.load()? else { continue };
        let (together, apart) = (operators(&model, &cpu)?, operators(&model, &cpu.kernels())?);
        if together == apart {
            continue;
        }
        let outputs = HostTarget::Cpu.run(&model, &inputs).with_context(|| case.name())?;
        let model = model.for_tracing();
        ensure!(HostTarget::Cpu.run(&model, &inputs)? == outputs, "{} gives other bits", case.name());
        // `inspect` and generated code plan for a set of kernels.
        ensure!(
            operators(&model, &cpu)? == apart && operators(&model, &Reference)? == apart,
            "{}",
            case.name()
        );
        joined.push((case.name().to_string(), together));
    }
    // The detector's first layer transposes, and the other's is a chain of five ops.
    for (case, expected) in [
        ("onnx_fused_detector", "Conv Conv Conv Conv MaxPool MaxPool Conv Conv"),
        ("onnx_fused_and_apart", "Add Conv Conv Conv Sigmoid Conv Conv Add Max Conv Conv Add"),
    ] {
        ensure!(joined.contains(&(case.to_owned(), expected.to_owned())), "{joined:#?}");
    }
    Ok(())
}
