//! The driver refuses what CUDA refuses, and defers all that CUDA may defer.

use cuda_sim::control::{Resources, cuda_sim_controls};
use cuda_sim::driver::cuda_sim_resources;

use crate::rig::*;

const INCREMENT: &str = "ld.global.u32 %r1, [%input]; add.s32 %r1, %r1, 1;";
const MAX_DYNAMIC_SHARED_SIZE_BYTES: u32 = 8;

fn kernels_run() -> usize {
    let mut count = 0;
    cuda_sim_controls(&mut |controls| count = controls.launches.len());
    count
}

#[test]
fn work_runs_only_as_far_as_something_waits() {
    let rig = Rig::new(0);
    let (kernel, event) = (rig.kernel(INCREMENT).unwrap(), make!(cuEventCreate(0)).unwrap());
    let host = make!(cuMemHostAlloc(4, 2)).unwrap();
    let mapped = make!(cuMemHostGetDevicePointer_v2(host, 0)).unwrap();
    assert_ne!(mapped, host as u64);
    // SAFETY: it is four aligned bytes, which are never freed.
    let value = || unsafe { *(host as *const u32) };

    call!(cuMemsetD8Async(mapped, 0, 4, rig.stream)).unwrap();
    rig.launch(kernel, 1, 0, &[mapped; 2]).unwrap();
    call!(cuEventRecord(event, rig.stream)).unwrap();
    rig.launch(kernel, 1, 0, &[mapped; 2]).unwrap();
    assert_eq!(value(), 0xcdcd_cdcd);

    assert_eq!(Rig::new(0).download(mapped, 1), Ok(vec![0xcdcd_cdcd]), "no stream waits for another");
    assert_eq!(call!(cuEventSynchronize(event)).map(|()| value()), Ok(1));
    assert_eq!(rig.sync().map(|()| value()), Ok(2));
}

#[test]
fn releasing_what_queued_work_uses_is_a_lasting_fault() {
    let rig = Rig::new(0);
    let buffer = rig.upload(&[0]);
    rig.launch(rig.kernel(INCREMENT).unwrap(), 1, 0, &[buffer; 2]).unwrap();
    call!(cuMemFree_v2(buffer)).unwrap();
    assert_fails(rig.sync(), "freed memory");
    assert_fails(rig.sync(), "719");

    let rig = Rig::new(0);
    let module = rig.load(&ptx(INCREMENT)).unwrap();
    rig.launch(rig.function(module, "test").unwrap(), 1, 0, &[rig.upload(&[0]); 2]).unwrap();
    call!(cuModuleUnload(module)).unwrap();
    assert_fails(rig.sync(), "unloaded before it ran");
}

#[test]
fn a_graph_replays_what_was_captured() {
    let rig = Rig::new(0);
    let (kernel, buffer) = (rig.kernel(INCREMENT).unwrap(), rig.upload(&[0]));
    let end_capture = || output(|out| call!(cuStreamEndCapture(rig.stream, out)));
    call!(cuStreamBeginCapture_v2(rig.stream, 1)).unwrap();
    (0..3).for_each(|_| rig.launch(kernel, 1, 0, &[buffer; 2]).unwrap());
    let graph = end_capture().unwrap();
    let executable = make!(cuGraphInstantiateWithFlags(graph, 0)).unwrap();
    (0..2).for_each(|_| call!(cuGraphLaunch(executable, rig.stream)).unwrap());
    assert_eq!((kernels_run(), rig.download(buffer, 1), kernels_run()), (0, Ok(vec![6]), 6));

    call!(cuStreamBeginCapture_v2(rig.stream, 1)).unwrap();
    assert_fails(make!(cuMemAlloc_v2(4)), "not allowed during a capture");
    assert_fails(end_capture(), "901");
}

#[test]
fn a_launch_must_fit_its_kernel_and_its_device() {
    let rig = Rig::new(0);
    let (kernel, buffers) = (rig.kernel("ld.shared.u32 %r1, [dynamic];").unwrap(), [0; 2]);
    assert_fails(rig.launch(kernel, 1, 0, &[0]), "8 bytes of parameters, where it declares 16");
    assert_fails(rig.launch(kernel, 65, 0, &buffers), "a block may have 64");
    // `tile` takes 256 bytes.
    let (default, most) = ((48 << 10) - 256, (163 << 10) - 256);
    rig.launch(kernel, 64, default, &buffers).unwrap();
    assert_fails(rig.launch(kernel, 1, default + 1, &buffers), "dynamic shared memory");
    assert_fails(
        call!(cuFuncSetAttribute(kernel, MAX_DYNAMIC_SHARED_SIZE_BYTES, most + 1)),
        "the device has",
    );
    call!(cuFuncSetAttribute(kernel, MAX_DYNAMIC_SHARED_SIZE_BYTES, most)).unwrap();
    rig.launch(kernel, 1, most, &buffers).unwrap();

    assert_fails(rig.load(&ptx("").replace("7.3", "7.5")), "newer than the driver");
    assert_fails(Rig::new(1).load(&ptx("")), "newer than the device");
}

#[test]
fn handles_belong_to_the_current_context() {
    let orin = Rig::new(0);
    let buffer = orin.upload(&[0]);
    let xavier = Rig::new(1);
    assert_fails(orin.sync(), "another context's");
    assert_fails(xavier.download(buffer, 1), "another device's");
    make!(cuCtxPopCurrent_v2()).unwrap();
    call!(cuStreamDestroy_v2(orin.stream)).unwrap();
    assert_fails(orin.sync(), "destroyed");
    make!(cuCtxPopCurrent_v2()).unwrap();
    assert_fails(make!(cuMemAlloc_v2(4)), "no context is current");
}

#[test]
fn resources_are_counted_and_limited() {
    let _rig = Rig::new(0);
    cuda_sim_controls(&mut |controls| controls.memory_limit = 100);
    let before = Resources { streams: 1, context_retains: 1, ..Resources::default() };
    let (device, host) = (make!(cuMemAlloc_v2(60)).unwrap(), make!(cuMemHostAlloc(40, 0)).unwrap());
    assert_eq!(make!(cuMemAlloc_v2(1)), Err("2: ".to_owned()));
    assert_eq!(cuda_sim_resources(), Resources { allocations: 1, host_allocations: 1, ..before });
    call!(cuMemFree_v2(device)).and(call!(cuMemFreeHost(host))).unwrap();
    assert_fails(call!(cuMemFree_v2(device)), "no such allocation");
    assert_eq!(cuda_sim_resources(), before);
}

/// Runs a graph of one-thread kernels. Each has a body, the words that it reads and writes, and its dependencies.
/// Gives the four words, and the nodes with their depths in the order that they ran.
fn run_graph(nodes: &[(&str, [u64; 2], &[Handle])]) -> Result<(Vec<u32>, Vec<[usize; 2]>)> {
    run_graph_on_thor(nodes, false)
}

/// If `overlaps`, each dependency is a programmatic one.
fn run_graph_on_thor(
    nodes: &[(&str, [u64; 2], &[Handle])],
    overlaps: bool,
) -> Result<(Vec<u32>, Vec<[usize; 2]>)> {
    let rig = Rig::new(3);
    let (words, graph, mut first) = (rig.upload(&[0; 4]), make!(cuGraphCreate(0))?, 0);
    cuda_sim_controls(&mut |controls| {
        controls.launches.clear();
        first = controls.issued;
    });
    for &(body, places, after) in nodes {
        let function = rig.function(rig.load(&ptx(body).replace("sm_80", "sm_90"))?, "test")?;
        let buffers = places.map(|word| words + 4 * word);
        let len = size_of_val(&buffers);
        let extra = [1, buffers.as_ptr() as usize, 2, &raw const len as usize, 0];
        let (grid, block, separate_parameters) = ([1; 3], [1; 3], std::ptr::null());
        let node =
            KernelNode { function, grid, block, shared_bytes: 0, separate_parameters, extra: extra.as_ptr() };
        let (awaited, overlapped) = after.split_at(if overlaps { 0 } else { after.len() });
        let added = make!(cuGraphAddKernelNode(graph, awaited.as_ptr(), awaited.len(), &node))?;
        for earlier in overlapped {
            call!(cuGraphAddDependencies_v2(graph, earlier, &added, &[1, 0, 1, 0, 0, 0, 0, 0], 1))?;
        }
    }
    let executable = make!(cuGraphInstantiateWithFlags(graph, 0))?;
    call!(cuGraphLaunch(executable, rig.stream))?;
    let (words, mut order) = (rig.download(words, 4)?, Vec::new());
    cuda_sim_controls(&mut |controls| {
        order.extend(controls.launches.iter().map(|it| [it.serial - first + 1, it.depth]))
    });
    Ok((words, order))
}

#[test]
fn a_graph_runs_as_far_from_its_own_order_as_its_edges_allow() {
    let diamond = [
        (INCREMENT, [0, 0], &[][..]),
        (INCREMENT, [0, 1], &[1]),
        (INCREMENT, [0, 2], &[1]),
        (INCREMENT, [1, 0], &[2, 3]),
    ];
    assert_eq!(run_graph(&diamond), Ok((vec![3, 2, 2, 0], vec![[1, 1], [3, 2], [2, 2], [4, 3]])));
    assert_fails(run_graph(&[diamond[0], (INCREMENT, [0, 1], &[2])]), "unknown or repeated");
    assert_fails(run_graph(&[diamond[0], (INCREMENT, [0, 1], &[1, 1])]), "unknown or repeated");
}

#[test]
fn nodes_that_may_run_at_once_may_share_only_what_they_read() {
    for second in [[1, 2], [2, 0], [2, 1]] {
        let nodes =
            |after| [(INCREMENT, [0, 1], &[][..]), (INCREMENT, [3, 3], &[]), (INCREMENT, second, after)];
        assert_fails(run_graph(&nodes(&[2])), "a race: no edge orders");
        run_graph(&nodes(&[1])).unwrap();
    }
    let raise = "st.volatile.global.u32 [%input], 7; mov.u32 %r1, 1;";
    assert_eq!(run_graph(&[(raise, [0, 1], &[]), (raise, [0, 2], &[])]).unwrap().0, [7, 1, 1, 0]);
}

#[test]
fn a_kernel_waits_for_the_one_that_it_overlaps_before_they_share_a_byte() {
    let run = |body: &str, words| run_graph_on_thor(&[(INCREMENT, [0, 1], &[]), (body, words, &[1])], true);
    let [in_time, late] =
        [format!("griddepcontrol.wait; {INCREMENT}"), format!("{INCREMENT} griddepcontrol.wait;")];
    assert_eq!(run(&in_time, [1, 2]).unwrap().0, [0, 1, 2, 0]);
    assert_eq!(run(&late, [0, 2]).unwrap().0, [0, 1, 1, 0]);
    assert_fails(run(&late, [1, 2]), "before it waits");
    assert_fails(run(INCREMENT, [0, 2]), "never waits");
}
