//! `bench --on cuda-sim`: counts that stand in for time where there is no GPU.

use std::io::{self, Write};

use anyhow::Result;
use host_tests::cuda_sim;
use host_tests::gpu_counts::{Inference, LaunchCounts, LayerCounts};
use tensorlet_cli::table::{self, Align};
use tensorlet_cli::text::grouped;
use tensorlet_cli::{escape, gpu};
use tensorlet_compiler::Model;

pub fn print(model: &Model, json: bool) -> Result<()> {
    use Align::{Left, Right};
    cuda_sim::install();
    let (gpu, out) = (gpu::shared()?, &mut io::stdout());
    let counts = Inference::count(model, &gpu)?;
    if json {
        return Ok(writeln!(out, "{}", escape::json(&counts)?)?);
    }
    let columns = [
        ("#", Right),
        ("operator", Left),
        ("output", Left),
        ("dense MACs", Right),
        ("kernel", Left),
        ("blocks", Right),
        ("threads", Right),
        ("shared", Right),
        ("instructions", Right),
        ("mma", Right),
        ("global bytes", Right),
    ];
    let rows = counts.layers.iter().flat_map(|layer| {
        layer
            .launches
            .iter()
            .enumerate()
            .map(move |(index, launch)| row((index == 0).then_some(layer), launch))
    });
    table::print(out, columns, rows)?;
    let Inference { launches, depth, fewest_blocks, median_blocks, .. } = counts;
    writeln!(out, "\nOne inference on the {}:", gpu.name_of_device())?;
    writeln!(out, "{launches} launches, of which the longest chain has {depth}")?;
    writeln!(out, "blocks in a launch: at least {fewest_blocks}, and a median of {median_blocks}")?;
    writeln!(out, "{} warp instructions", grouped(counts.warp_instructions))?;
    writeln!(out, "{} bytes to and from global memory", grouped(counts.global_bytes))?;
    Ok(writeln!(out, "{:.1}% of the dense multiply-adds on tensor cores", 100.0 * counts.tensor_core_share)?)
}

/// A layer is named only beside its first launch.
fn row(layer: Option<&LayerCounts>, launch: &LaunchCounts) -> [String; 11] {
    let of_layer = |cell: fn(&LayerCounts) -> String| layer.map(cell).unwrap_or_default();
    [
        of_layer(|layer| layer.index.to_string()),
        of_layer(|layer| layer.operator.clone()),
        of_layer(|layer| layer.output.clone()),
        of_layer(|layer| grouped(layer.dense_macs)),
        launch.kernel.to_owned(),
        grouped(launch.blocks),
        launch.threads.to_string(),
        grouped(launch.shared_bytes),
        grouped(launch.warp_instructions),
        grouped(launch.mma),
        grouped(launch.global_bytes),
    ]
}
