//! One op of a plan.

use std::any::Any;
use std::fmt::Display;
use std::marker::PhantomData;

use tensorlet::hook::{Candidate, Kernels, Motion, Place, Regions};
use tensorlet::op::{Needs, Reduce};
use tensorlet::{DType, ErrorKind};

use crate::graph::{AnyBound, MapOp, Node, Op, Site, TensorInfo, Value};
use crate::schedule;

/// One op of the model, with its kernel and its place in memory. An operator may take several, or none.
#[derive(Debug)]
pub struct Layer<'m> {
    pub(crate) node: Node,
    pub(crate) bound: AnyBound,
    /// A convolution's kernel, as text and as the backend's own type.
    kernel: Option<(String, Box<dyn Any + Send + Sync>)>,
    /// In iteration 0.
    pub(crate) site: Site,
    /// How each input moves from there, and then the output.
    pub(crate) motions: Vec<Motion>,
    pub(super) iterations: usize,
    /// Whether an earlier layer has the same packed weights, and so the same place for them.
    pub(crate) shares_weights: bool,
    /// Parts of layers in bands have the same number here if their packed weights are equal.
    pub(super) packing: Option<usize>,
    pub(super) faster_kernel: Option<String>,
    pub(super) constant_bytes: usize,
    lifetime: PhantomData<&'m ()>,
}

impl Layer<'_> {
    /// With the fastest kernel. The layer has no place yet.
    pub(super) fn new<K: Kernels>(node: &Node, kernels: &K) -> Result<Self, tensorlet::Error> {
        let refusal = tensorlet::Error::new("conv", ErrorKind::WrongKernel);
        Ok(match node.bind()? {
            AnyBound::Conv(conv) => match schedule::ranked_convs(kernels, node).first() {
                Some(&fastest) => Self::with_kernel(node, fastest),
                None => return Err(node.weights(&conv).err().unwrap_or(refusal)),
            },
            AnyBound::FusedConv(_) => {
                let (kernel, conv) = schedule::choose_fused_conv(kernels, node).ok_or(refusal)?;
                Self::unplaced(node, AnyBound::FusedConv(conv), Some(kernel))
            }
            bound => Self::unplaced(node, bound, None::<K::ConvKernel>),
        })
    }

    pub(super) fn with_kernel(node: &Node, offer: Candidate<impl Any + Display + Send + Sync>) -> Self {
        Self::unplaced(node, AnyBound::Conv(offer.conv), Some(offer.kernel))
    }

    /// Changes a convolution's kernel to the fastest of those whose packed weights are about the smallest.
    pub(super) fn take_smallest_packing(&mut self, kernels: &impl Kernels) {
        let offers = schedule::ranked_convs(kernels, &self.node);
        let sizes = offers.iter().map(|offer| offer.conv.needs().packed_bytes());
        let least = sizes.clone().min().unwrap_or(0);
        // A little padding is no reason to give up vectors.
        if let Some((&offer, _)) = offers.iter().zip(sizes).find(|&(_, bytes)| bytes <= least + least / 8) {
            *self = Self::with_kernel(&self.node, offer);
        }
    }

    fn unplaced(node: &Node, bound: AnyBound, kernel: Option<impl Any + Display + Send + Sync>) -> Self {
        let kernel = kernel.map(|kernel| (kernel.to_string(), Box::new(kernel) as _));
        let site = Site { inputs: Vec::new(), output: Place::Arena(0), scratch: 0, packed: 0 };
        Self {
            node: node.clone(),
            bound,
            kernel,
            site,
            motions: Vec::new(),
            iterations: 1,
            shares_weights: false,
            packing: None,
            faster_kernel: None,
            constant_bytes: 0,
            lifetime: PhantomData,
        }
    }

    /// Whether an operand has another place in each iteration.
    pub(crate) fn moves(&self) -> bool {
        self.motions.iter().any(|&motion| motion != Motion::Fixed)
    }

    /// Moves a copy of the layer's site to where the layer is in `iteration`. It allocates nothing.
    pub(crate) fn locate(&self, iteration: usize, site: &mut Site) {
        let firsts = self.site.inputs.iter().chain([&self.site.output]).zip(&self.motions);
        for (place, (&first, motion)) in site.inputs.iter_mut().chain([&mut site.output]).zip(firsts) {
            *place = motion.moved(first, iteration);
        }
    }

    /// Has the core check the layer's place in every iteration.
    pub(super) fn check_places(&self, regions: Regions) -> Result<(), tensorlet::Error> {
        let mut site = self.site.clone();
        (0..if self.moves() { self.iterations } else { 1 }).try_for_each(|iteration| {
            self.locate(iteration, &mut site);
            self.bound.place(&site, regions).map(drop)
        })
    }

    /// How many times it runs in one run of the model. That is 1, unless it is in a loop with a constant count, or
    /// runs on bands of rows. A branch or a loop that depends on the data counts as running once.
    pub fn iterations(&self) -> usize {
        self.iterations
    }

    /// The operator's name in the model file, such as `CONV_2D`.
    pub fn operator(&self) -> &str {
        self.node.origin.0
    }

    /// The operator's index in the model file. Within a loop, it is that of the loop.
    pub fn index(&self) -> usize {
        self.node.origin.1
    }

    /// What the layer reads, but for weights that are packed. They have no names.
    #[doc(hidden)]
    pub fn inputs(&self) -> impl Iterator<Item = TensorInfo> {
        let count = self.node.custom().map_or(usize::MAX, |custom| custom.inputs.len());
        let is_read = |input: &&Value| input.elements() > 0 || !matches!(self.bound, AnyBound::FusedConv(_));
        self.node.inputs.iter().take(count).filter(is_read).map(|input| TensorInfo::of(input, String::new()))
    }

    /// What the layer writes, which may be part of a tensor. It has that tensor's name in the model file, or
    /// no name if only the operator's own layers use it.
    pub fn output(&self) -> TensorInfo {
        TensorInfo::of(&self.node.output, self.node.name.as_deref().unwrap_or_default().to_owned())
    }

    /// The kernel, for people to read, where the op has several.
    pub fn kernel(&self) -> Option<&str> {
        self.kernel.as_ref().map(|(text, _)| text.as_str())
    }

    /// The fastest kernel, if the plan has given that up for memory.
    #[doc(hidden)]
    pub fn faster_kernel(&self) -> Option<&str> {
        self.faster_kernel.as_deref()
    }

    /// The kernel of a convolution that was planned for `K`.
    pub(crate) fn conv_kernel<K: Kernels>(&self) -> Option<K::ConvKernel> {
        self.kernel.as_ref()?.1.downcast_ref().copied()
    }

    /// The multiply-adds of a convolution, a matrix product or an LSTM in all its iterations, padding included.
    pub fn macs(&self) -> u64 {
        let each = self.node.output.elements() as u64 * self.bound.macs_per_output() as u64;
        each.saturating_mul(self.iterations as u64)
    }

    /// Whether it is a convolution that has a group for each of several channels.
    #[doc(hidden)]
    pub fn is_depthwise(&self) -> bool {
        let groups = if let Op::Conv(layer) = &self.node.op { layer.conv.parts().2 } else { 1 };
        groups > 1 && self.node.inputs[0].shape().last() == Some(&groups)
    }

    /// The name of its custom operator, if it has one.
    #[doc(hidden)]
    pub fn custom_name(&self) -> Option<&str> {
        self.node.custom().map(|custom| &custom.settings.name[..])
    }

    /// Whether it runs no kernel, as with a custom operator, or the test of a branch or a loop.
    #[doc(hidden)]
    pub fn is_opaque(&self) -> bool {
        self.node.is_opaque()
    }

    /// Whether it adds up floats, which each backend may do in its own order.
    #[doc(hidden)]
    pub fn sums_floats(&self) -> bool {
        matches!(
            self.node.op,
            Op::Conv(_)
                | Op::Contract
                | Op::Attention(_)
                | Op::FloatSoftmax
                | Op::LayerNorm(_)
                | Op::LogSoftmax
                | Op::Lstm(_)
                | Op::RmsNorm(_)
                | Op::Reduce(Reduce::Sum | Reduce::Mean, _)
        ) && matches!(self.node.inputs[0].dtype(), DType::F16 | DType::F32)
    }

    /// Whether it is a function of each `f32`, such as `exp`, which a backend may approximate in its own way.
    #[doc(hidden)]
    pub fn approximates_floats(&self) -> bool {
        matches!(self.node.op, Op::Map(MapOp::Math(_))) && self.node.output.dtype() == DType::F32
    }

    /// Its share of [`Plan::constant_bytes`](crate::Plan::constant_bytes): what no earlier layer has stored.
    #[doc(hidden)]
    pub fn constant_bytes(&self) -> usize {
        self.constant_bytes
    }

    /// The memory for its packed weights and its scratch.
    pub fn needs(&self) -> Needs {
        self.bound.needs()
    }
}
