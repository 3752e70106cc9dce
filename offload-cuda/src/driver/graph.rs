//! Graphs of kernels.
//!
//! They are built a node at a time. Capturing a stream would make a wait for the whole GPU fail on any
//! other thread, such as PyTorch's `synchronize`, and that wait would spoil the capture.

use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUDA_KERNEL_NODE_PARAMS_v1 as NodeParameters};

use super::code::as_extra;
use super::{Context, Function, Handle, Launch, call, check, get, library};
use crate::Result;

/// A kernel with all that it is started with.
pub(crate) struct Node {
    pub(crate) function: Function,
    pub(crate) launch: Launch,
    pub(crate) parameters: Vec<u8>,
    /// The places of the earlier nodes that it waits for.
    pub(crate) after: Vec<usize>,
}

/// Kernels to launch as one.
pub(crate) struct Graph {
    context: Arc<Context>,
    pub(super) handle: Handle<sys::CUgraphExec>,
}

impl Graph {
    /// One that runs each node after those that it names.
    ///
    /// # Safety
    /// Their modules are loaded in `context`.
    pub(crate) unsafe fn new(context: &Arc<Context>, nodes: &[Node]) -> Result<Self> {
        // SAFETY: the caller's promise. An instance does not need the graph that it was made from.
        context.enter(|| unsafe {
            let graph = get!(cuGraphCreate(_, 0))?;
            let added = nodes.iter().try_fold(Vec::new(), |mut added, node| {
                let after: Vec<_> = node.after.iter().map(|&earlier| added[earlier]).collect();
                added.push(match after[..] {
                    [earlier] if context.overlaps_kernels() => add_overlapping(graph, earlier, node)?,
                    _ => add(graph, &after, node)?,
                });
                Ok(added)
            });
            let handle = added.and_then(|_| get!(cuGraphInstantiateWithFlags(_, graph, 0)));
            _ = call!(cuGraphDestroy(graph));
            Ok(Self { context: Arc::clone(context), handle: Handle(handle?) })
        })
    }
}

/// # Safety
/// `after` has nodes of `graph`, and the kernel's module is loaded.
unsafe fn add(graph: sys::CUgraph, after: &[sys::CUgraphNode], node: &Node) -> Result<sys::CUgraphNode> {
    // Every driver has this first version, but cudarc declares it only for CUDA 11.
    const NAME: &str = "cuGraphAddKernelNode";
    type Add = unsafe extern "system" fn(
        *mut sys::CUgraphNode,
        sys::CUgraph,
        *const sys::CUgraphNode,
        usize,
        &NodeParameters,
    ) -> u32;

    let (mut added, first) = (ptr::null_mut(), if after.is_empty() { ptr::null() } else { after.as_ptr() });
    let code = as_extra(&node.parameters, |extra| {
        let parameters = NodeParameters {
            func: node.function.0.0,
            gridDimX: node.launch.blocks,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: node.launch.threads,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: node.launch.shared_bytes,
            kernelParams: ptr::null_mut(),
            extra,
        };
        // SAFETY: that is its signature, and it copies the parameters. The rest is the caller's promise.
        unsafe {
            library::find::<Add>(NAME).map(|add| add(&mut added, graph, first, after.len(), &parameters))
        }
    });
    check(NAME, code.unwrap_or(library::NOT_FOUND)).map(|()| added)
}

/// Adds a node that starts as soon as `earlier` lets it.
///
/// # Safety
/// As for [`add`], and the kernel's module was loaded with its waits.
unsafe fn add_overlapping(
    graph: sys::CUgraph,
    earlier: sys::CUgraphNode,
    node: &Node,
) -> Result<sys::CUgraphNode> {
    // cudarc declares these only from CUDA 12.3.
    const NAME: &str = "cuGraphAddDependencies_v2";
    /// A `CUgraphEdgeData`: from the programmatic port, to the default one, of the programmatic type.
    const EDGE: [u8; 8] = [1, 0, 1, 0, 0, 0, 0, 0];
    type Link =
        unsafe extern "system" fn(sys::CUgraph, &sys::CUgraphNode, &sys::CUgraphNode, &[u8; 8], usize) -> u32;

    // SAFETY: that is its signature. The rest is the caller's promise.
    unsafe {
        let added = add(graph, &[], node)?;
        let code = library::find::<Link>(NAME).map(|link| link(graph, &earlier, &added, &EDGE, 1));
        check(NAME, code.unwrap_or(library::NOT_FOUND)).map(|()| added)
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the driver keeps it until its launches are over.
        _ = self.context.enter(|| unsafe { call!(cuGraphExecDestroy(self.handle.0)) });
    }
}
