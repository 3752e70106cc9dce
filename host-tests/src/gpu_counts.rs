//! What one inference makes a GPU do, counted as its PTX runs on the stand-in driver.

use anyhow::Result;
use serde::Serialize;
use tensorlet_cli::samples::{self, Samples};
use tensorlet_compiler::{Layer, Model, Plan, Runner};
use tensorlet_cuda::Cuda;

use crate::cuda_sim::{self, Launched};

/// The counts of one inference, as `cargo xtask bench --on cuda-sim --json` prints them.
#[derive(Debug, Serialize)]
pub struct Inference {
    /// The kernels that ran.
    pub launches: usize,
    /// The launches in the longest chain in which each waits for the one before.
    pub depth: usize,
    /// The sum of the launches'.
    pub warp_instructions: u64,
    /// The sum of the launches'.
    pub global_bytes: u64,
    /// Of the layers' [`dense_macs`](LayerCounts::dense_macs), from 0 to 1. It is 0 if there are none.
    pub tensor_core_share: f64,
    /// Of any launch.
    pub fewest_blocks: u32,
    /// Of the launches; the lower if there are two.
    pub median_blocks: u32,
    /// The plan's, in order.
    pub layers: Vec<LayerCounts>,
}

/// One layer of an [`Inference`].
#[derive(Debug, Serialize)]
pub struct LayerCounts {
    /// Its operator's place in the model file.
    pub index: usize,
    /// Its operator's name there.
    pub operator: String,
    /// The type and shape of what it writes.
    pub output: String,
    /// The multiply-adds that define a product, an attention or a convolution that is not depthwise.
    pub dense_macs: u64,
    /// Those of its `mma` instructions, but no more than `dense_macs`, so that a tile's padding earns nothing.
    pub tensor_core_macs: u64,
    /// Its kernels, in every iteration.
    pub launches: Vec<LaunchCounts>,
}

/// One kernel of a layer.
#[derive(Debug, Serialize)]
#[expect(missing_docs, reason = "the fields are those of `Launched` and its `Counts`")]
pub struct LaunchCounts {
    pub kernel: &'static str,
    pub blocks: u32,
    pub threads: u32,
    pub shared_bytes: usize,
    pub warp_instructions: u64,
    pub global_bytes: u64,
    pub mma: u64,
}

impl Inference {
    /// Runs `model` once on the benchmarks' input. Loading it and the copies to and from the host do not count.
    /// `gpu` is on the stand-in driver, and no other thread is using it.
    pub fn count(model: &Model, gpu: &Cuda) -> Result<Self> {
        samples::check_room_for_ports(model, 1)?;
        let plan = Plan::new(model, gpu)?;
        let mut memory = gpu.zeros([plan.memory_bytes()])?;
        let mut runner = Runner::new(gpu.clone(), &plan, memory.view_mut())?;
        for (index, bytes) in Samples::for_benchmark(model).sample(0).enumerate() {
            runner.write_input_bytes(index, bytes)?;
        }
        runner.wait()?;
        cuda_sim::clear_logs();

        // The backend hands kernels to the driver in the order that it was given them, so the two count in step.
        let (first_serial, issued_before) = (cuda_sim::next_serial(), gpu.kernels_issued());
        let mut steps = Vec::new();
        runner.run_observed(&mut |layer| {
            steps.extend(layer.map(|layer| (first_serial + gpu.kernels_issued() - issued_before, layer)));
        })?;
        runner.wait()?;

        let (mut launches, mut by_layer) = (cuda_sim::launches(), vec![Vec::new(); plan.layers().len()]);
        let depths = || launches.iter().map(|launch| launch.depth);
        let depth = depths().max().zip(depths().min()).map_or(0, |(last, first)| last + 1 - first);
        launches.sort_by_key(|launch| launch.serial);
        for launch in launches {
            let step = steps.partition_point(|&(first, _)| first <= launch.serial) - 1;
            by_layer[steps[step].1].push(launch);
        }
        Ok(Self::of(plan.layers().iter().zip(by_layer).map(LayerCounts::new).collect(), depth))
    }

    fn of(layers: Vec<LayerCounts>, depth: usize) -> Self {
        let launches = || layers.iter().flat_map(|layer| &layer.launches);
        let mut blocks: Vec<_> = launches().map(|launch| launch.blocks).collect();
        blocks.sort_unstable();
        let dense_macs: u64 = layers.iter().map(|layer| layer.dense_macs).sum();
        let tensor_core_macs: u64 = layers.iter().map(|layer| layer.tensor_core_macs).sum();
        Self {
            launches: blocks.len(),
            depth,
            warp_instructions: launches().map(|launch| launch.warp_instructions).sum(),
            global_bytes: launches().map(|launch| launch.global_bytes).sum(),
            tensor_core_share: tensor_core_macs as f64 / dense_macs.max(1) as f64,
            fewest_blocks: blocks.first().copied().unwrap_or(0),
            median_blocks: blocks.get(blocks.len().saturating_sub(1) / 2).copied().unwrap_or(0),
            layers,
        }
    }
}

impl LayerCounts {
    fn new((layer, launches): (&Layer<'_>, Vec<Launched>)) -> Self {
        // A branch that was not taken has no launches.
        let dense_macs = if layer.is_depthwise() || launches.is_empty() { 0 } else { layer.macs() };
        Self {
            index: layer.index(),
            operator: layer.operator().to_owned(),
            output: layer.output().to_string(),
            dense_macs,
            tensor_core_macs: dense_macs.min(launches.iter().map(|launch| launch.counts.mma_macs).sum()),
            launches: launches.into_iter().map(LaunchCounts::from).collect(),
        }
    }
}

impl From<Launched> for LaunchCounts {
    fn from(Launched { kernel, blocks, threads, shared_bytes, counts, .. }: Launched) -> Self {
        let cuda_sim::Counts { warp_instructions, global_bytes, mma, .. } = counts;
        Self { kernel, blocks, threads, shared_bytes, warp_instructions, global_bytes, mma }
    }
}
