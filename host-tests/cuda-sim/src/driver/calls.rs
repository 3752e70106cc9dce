//! The exported functions of the driver API.

use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::{ptr, thread};

use super::code::{self, ILLEGAL_STATE, INVALID_CONTEXT, INVALID_HANDLE, INVALID_PTX, INVALID_VALUE};
use super::stream::{Capture, Event, RELAXED, Stream, THREAD_MODE, Work};
use super::{
    CURRENT, DEVICES, Driver, FIRST_CONTEXT, Function, Handle, KernelNode, Result, graph, lock, require,
    unsupported,
};
use crate::control::{CONTROLS, diagnose};
use crate::ptx::Module;

/// What a block may have without asking.
const DEFAULT_SHARED_BYTES: usize = 48 << 10;

/// Where a call puts a result.
pub type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

fn put<T>(out: Out<T>, value: T) -> Result {
    out.ok_or_else(|| diagnose(INVALID_VALUE, "a null pointer for a result"))?.write(value);
    Ok(())
}

fn enter(name: &'static str, body: impl FnOnce(&mut Driver) -> Result) -> u32 {
    CONTROLS
        .with_borrow_mut(|controls| controls.admit(name))
        .and_then(|()| body(&mut lock()))
        .err()
        .unwrap_or(0)
}

/// Exports a function whose body is a closure over the locked driver.
macro_rules! export {
    ($name:ident($($argument:ident: $type:ty),*), $body:expr) => {
        /// As in the CUDA driver API.
        ///
        /// # Safety
        /// Pointers must be as CUDA requires. The host memory of a copy must last until the copy has run.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: $type),*) -> u32 {
            enter(stringify!($name), $body)
        }
    };
}

/// As in the CUDA driver API. It is not logged, and cannot be made to fail.
#[unsafe(no_mangle)]
pub extern "C" fn cuGetErrorName(error: u32, out: Out<*const u8>) -> u32 {
    let name = code::name(error);
    put(out, name.map_or(ptr::null(), str::as_ptr)).and(name.ok_or(INVALID_VALUE)).err().unwrap_or(0)
}

/// As in the CUDA driver API. It is not logged, and cannot be made to fail.
#[unsafe(no_mangle)]
pub extern "C" fn cuThreadExchangeStreamCaptureMode(mode: &mut u32) -> u32 {
    if *mode > RELAXED {
        return diagnose(INVALID_VALUE, "no such mode of capture");
    }
    *mode = THREAD_MODE.replace(*mode);
    0
}

export!(cuInit(flags: u32), |driver| {
    require(flags == 0, INVALID_VALUE, "cuInit takes no flags")?;
    driver.initialised = true;
    if driver.device_count()? == 0 { Err(code::NO_DEVICE) } else { Ok(()) }
});

export!(cuDriverGetVersion(out: Out<i32>), |_| put(out, CONTROLS.with_borrow(|c| c.driver_version)));
export!(cuDeviceGetCount(out: Out<i32>), |driver| put(out, driver.device_count()? as i32));
export!(cuDeviceGet(out: Out<i32>, ordinal: i32), |driver| put(out, driver.device(ordinal)? as i32));

export!(cuDeviceGetName(out: *mut u8, len: i32, device: i32), |driver| {
    require(len > 0 && !out.is_null(), INVALID_VALUE, "no room for the name")?;
    let name = DEVICES[driver.device(device)?].name;
    let name: Vec<u8> = name.bytes().take(len as usize - 1).chain([0]).collect();
    // SAFETY: the caller has room for `len` bytes.
    unsafe { out.copy_from(name.as_ptr(), name.len()) };
    Ok(())
});

export!(cuDeviceGetAttribute(out: Out<u32>, attribute: u32, device: i32), |driver| {
    const MULTIPROCESSOR_COUNT: u32 = 16;
    const COMPUTE_CAPABILITY_MAJOR: u32 = 75;
    const COMPUTE_CAPABILITY_MINOR: u32 = 76;
    const MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: u32 = 97;
    let device = &DEVICES[driver.device(device)?];
    match attribute {
        MULTIPROCESSOR_COUNT => put(out, device.multiprocessors),
        COMPUTE_CAPABILITY_MAJOR => put(out, device.sm / 10),
        COMPUTE_CAPABILITY_MINOR => put(out, device.sm % 10),
        MAX_SHARED_MEMORY_PER_BLOCK_OPTIN => put(out, device.shared_bytes as u32),
        _ => unsupported("that attribute of a device"),
    }
});

export!(cuDevicePrimaryCtxRetain(out: Out<Handle>, device: i32), |driver| {
    let device = driver.device(device)?;
    driver.retains[device].push(thread::current().id());
    put(out, FIRST_CONTEXT + device)
});

export!(cuDevicePrimaryCtxRelease_v2(device: i32), |driver| {
    let holders = &mut driver.retains[driver.device(device)?];
    require(!holders.is_empty(), INVALID_CONTEXT, "more releases than retains")?;
    holders.remove(holders.iter().position(|&holder| holder == thread::current().id()).unwrap_or(0));
    Ok(())
});

export!(cuCtxPushCurrent_v2(context: Handle), |driver| {
    let device = context.wrapping_sub(FIRST_CONTEXT);
    let retained = driver.retains.get(device).is_some_and(|holders| !holders.is_empty());
    require(retained, INVALID_CONTEXT, "the context is unknown or released")?;
    CURRENT.with_borrow_mut(|stack| stack.push(device));
    Ok(())
});

export!(cuCtxPopCurrent_v2(out: Out<Handle>), |_| {
    let device = CURRENT.with_borrow_mut(Vec::pop).ok_or_else(|| diagnose(INVALID_CONTEXT, "no context to pop"))?;
    if out.is_some() { put(out, FIRST_CONTEXT + device) } else { Ok(()) }
});

export!(cuStreamCreate(out: Out<Handle>, _flags: u32), |driver| {
    let (handle, device) = (driver.new_handle(), driver.current()?);
    put(out, driver.streams.add(handle, device, Stream::default()))
});

export!(cuStreamDestroy_v2(stream: Handle), |driver| {
    let device = driver.current()?;
    driver.streams.get(stream, device)?.capture = None;
    let end = driver.mark(stream)?;
    let ran = driver.run_to(end);
    driver.streams.remove(stream, device).and(ran)
});

export!(cuStreamSynchronize(stream: Handle), |driver| {
    driver.forbid_in_capture()?;
    driver.mark(stream).and_then(|end| driver.run_to(end))
});

export!(cuStreamGetCtx(stream: Handle, out: Out<Handle>), |driver| match stream {
    ..FIRST_CONTEXT => put(out, FIRST_CONTEXT + driver.current()?),
    _ => put(out, FIRST_CONTEXT + driver.streams.of_any_context(stream)?.device),
});

export!(cuEventCreate(out: Out<Handle>, _flags: u32), |driver| {
    let (handle, device) = (driver.new_handle(), driver.current()?);
    put(out, driver.events.add(handle, device, Event::New))
});

export!(cuEventRecord(event: Handle, stream: Handle), |driver| {
    let capturing = driver.stream(stream)?.1.capture.is_some();
    let state = if capturing { Event::Captured } else { Event::Recorded(driver.mark(stream)?) };
    *driver.events.get(event, driver.current()?)? = state;
    Ok(())
});

export!(cuEventSynchronize(event: Handle), |driver| match *driver.events.get(event, driver.current()?)? {
    Event::New => Ok(()),
    Event::Recorded(mark) => driver.forbid_in_capture().and_then(|()| driver.run_to(mark)),
    Event::Captured => Err(diagnose(code::CAPTURED_EVENT, "a wait for an event last recorded in a capture")),
});

export!(cuEventDestroy_v2(event: Handle), |driver| driver.events.remove(event, driver.current()?));

export!(cuModuleLoadData(out: Out<Handle>, image: *const c_char), |driver| {
    driver.forbid_in_capture()?;
    let (handle, device) = (driver.new_handle(), driver.current()?);
    // SAFETY: PTX ends with a zero byte.
    let text = unsafe { CStr::from_ptr(image) }.to_string_lossy();
    let module = Module::parse_once(&text).map_err(|text| diagnose(INVALID_PTX, text))?;
    let known = module.driver_version <= CONTROLS.with_borrow(|controls| controls.driver_version);
    require(known, code::UNSUPPORTED_PTX_VERSION, "the PTX is newer than the driver")?;
    require(module.sm <= DEVICES[device].sm, INVALID_PTX, "the PTX's target is newer than the device")?;
    put(out, driver.modules.add(handle, device, module))
});

export!(cuModuleUnload(module: Handle), |driver| {
    driver.modules.remove(module, driver.current()?)?;
    driver.functions.0.retain(|_, function| function.value.module != module);
    Ok(())
});

export!(cuModuleGetFunction(out: Out<Handle>, module: Handle, name: *const c_char), |driver| {
    let (handle, device) = (driver.new_handle(), driver.current()?);
    // SAFETY: the name ends with a zero byte.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
    let kernel = driver.modules.get(module, device)?.kernel(&name);
    let kernel = kernel.ok_or_else(|| diagnose(code::NOT_FOUND, format!("no kernel is named {name}")))?;
    let kernel = kernel.as_ref().map_err(|text| diagnose(INVALID_PTX, format!("{name}, {text}")))?;
    let left = DEFAULT_SHARED_BYTES.checked_sub(kernel.static_shared_bytes());
    let dynamic_shared_limit = left.ok_or_else(|| diagnose(INVALID_PTX, "too much static shared memory"))?;
    let known = driver.functions.0.iter().find(|(_, f)| f.value.module == module && f.value.kernel.name == name);
    let known = known.map(|(&known, _)| known);
    let function = Function { module, kernel, dynamic_shared_limit };
    put(out, known.unwrap_or_else(|| driver.functions.add(handle, device, function)))
});

export!(cuFuncSetAttribute(function: Handle, attribute: u32, value: u32), |driver| {
    const MAX_DYNAMIC_SHARED_SIZE_BYTES: u32 = 8;
    const PREFERRED_SHARED_MEMORY_CARVEOUT: u32 = 9;
    let device = driver.current()?;
    let function = driver.functions.get(function, device)?;
    if attribute == PREFERRED_SHARED_MEMORY_CARVEOUT {
        return require(value <= 100, INVALID_VALUE, "a carveout is a percentage");
    }
    if attribute != MAX_DYNAMIC_SHARED_SIZE_BYTES {
        return unsupported("that attribute of a function");
    }
    let fits = value as usize + function.kernel.static_shared_bytes() <= DEVICES[device].shared_bytes;
    require(fits, INVALID_VALUE, "more shared memory than the device has")?;
    function.dynamic_shared_limit = value as usize;
    Ok(())
});

export!(
    cuLaunchKernel(
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        shared_bytes: u32, stream: Handle, separate_parameters: *const c_void, extra: *const usize
    ),
    |driver| {
        let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
        // SAFETY: the caller's promise.
        let work = unsafe { KernelNode { function, grid, block, shared_bytes, separate_parameters, extra }.work(driver) }?;
        driver.enqueue(stream, work)
    }
);

export!(cuMemAlloc_v2(out: Out<u64>, len: usize), |driver| put(out, driver.allocate(len, false)?.start));
// Here the host cannot reach it.
export!(cuMemAllocManaged(out: Out<u64>, len: usize, _flags: u32), |driver| put(out, driver.allocate(len, false)?.start));
export!(cuMemFree_v2(start: u64), |driver| driver.free(Some(start), false));

export!(cuMemHostAlloc(out: Out<usize>, len: usize, _flags: u32), |driver| {
    put(out, driver.allocate(len, true)?.host_address().expect("it is pinned"))
});

export!(cuMemFreeHost(host: usize), |driver| driver.free(driver.host(host).pinned, true));

export!(cuMemHostGetDevicePointer_v2(out: Out<u64>, host: usize, _flags: u32), |driver| {
    driver.current()?;
    put(out, driver.host(host).pinned.ok_or_else(|| diagnose(INVALID_VALUE, "the memory is not pinned"))?)
});

export!(cuPointerGetAttribute(out: *mut c_void, attribute: u32, pointer: u64), |driver| {
    const DEVICE_POINTER: u32 = 3;
    const DEVICE_ORDINAL: u32 = 9;
    driver.current()?;
    // CUDA knows pinned memory by the host's address too, even where kernels cannot use that.
    let pointer = driver.host(pointer as usize).pinned.unwrap_or(pointer);
    let device = driver.machine.global.find(pointer).ok_or(INVALID_VALUE)?.device;
    match attribute {
        // SAFETY: the caller has room for the attribute's type.
        DEVICE_POINTER => put(unsafe { out.cast::<MaybeUninit<u64>>().as_mut() }, pointer),
        // SAFETY: as above.
        DEVICE_ORDINAL => put(unsafe { out.cast::<MaybeUninit<i32>>().as_mut() }, device as i32),
        _ => unsupported("that attribute of a pointer"),
    }
});

export!(cuMemsetD8Async(to: u64, byte: u8, len: usize, stream: Handle), |driver| {
    driver.transfer(stream, &[to], len, Work::Fill { to, byte, len })
});

export!(cuMemcpyHtoDAsync_v2(to: u64, from: usize, len: usize, stream: Handle), |driver| {
    driver.transfer(stream, &[to], len, Work::Upload { to, from: driver.host(from), len })
});

export!(cuMemcpyDtoHAsync_v2(to: usize, from: u64, len: usize, stream: Handle), |driver| {
    driver.transfer(stream, &[from], len, Work::Download { to: driver.host(to), from, len })
});

export!(cuMemcpyDtoDAsync_v2(to: u64, from: u64, len: usize, stream: Handle), |driver| {
    driver.transfer(stream, &[to, from], len, Work::Copy { to, from, len })
});

export!(cuStreamBeginCapture_v2(stream: Handle, mode: u32), |driver| {
    let (_, stream) = driver.stream(stream)?;
    require(!stream.is_default, code::STREAM_CAPTURE_UNSUPPORTED, "a capture of the default stream")?;
    require(stream.capture.is_none(), ILLEGAL_STATE, "the stream is being captured already")?;
    stream.capture = Some(Capture { work: Vec::new(), invalidated: false, mode, thread: thread::current().id() });
    Ok(())
});

export!(cuStreamEndCapture(stream: Handle, out: Out<Handle>), |driver| {
    let (handle, device) = (driver.new_handle(), driver.current()?);
    match driver.stream(stream)?.1.capture.take() {
        None => Err(diagnose(ILLEGAL_STATE, "the stream is not being captured")),
        Some(Capture { invalidated: true, .. }) => put(out, 0).and(Err(code::STREAM_CAPTURE_INVALIDATED)),
        Some(Capture { work, .. }) => put(out, driver.graphs.add(handle, device, graph::chain(work))),
    }
});

export!(cuGraphCreate(out: Out<Handle>, flags: u32), |driver| {
    require(flags == 0, INVALID_VALUE, "cuGraphCreate takes no flags")?;
    let (handle, device) = (driver.new_handle(), driver.current()?);
    put(out, driver.graphs.add(handle, device, Vec::new()))
});

export!(
    cuGraphAddKernelNode(out: Out<Handle>, graph: Handle, after: *const Handle, count: usize, node: &KernelNode),
    |driver| {
        // SAFETY: the caller's promise.
        let work = unsafe { node.work(driver) }?;
        // A node's handle is its place in its graph, from 1 on.
        let nodes = driver.graphs.get(graph, driver.current()?)?;
        // SAFETY: the caller has that many handles there.
        let after: Vec<_> = (0..count).map(|index| unsafe { *after.add(index) }.wrapping_sub(1)).collect();
        let is_new = |(index, node): (usize, &usize)| *node < nodes.len() && !after[..index].contains(node);
        require(after.iter().enumerate().all(is_new), INVALID_VALUE, "a dependency is unknown or repeated")?;
        nodes.push(graph::Node { work, after, overlaps: false });
        put(out, nodes.len())
    }
);

export!(
    cuGraphAddDependencies_v2(graph: Handle, from: &Handle, to: &Handle, edge: &[u8; 8], count: usize),
    |driver| {
        const PROGRAMMATIC: [u8; 8] = [1, 0, 1, 0, 0, 0, 0, 0];
        let nodes = driver.graphs.get(graph, driver.current()?)?;
        require((1..*to).contains(from) && *to <= nodes.len(), INVALID_VALUE, "a node is unknown or too late")?;
        let node = &mut nodes[to - 1];
        if (count, *edge) != (1, PROGRAMMATIC) || !node.after.is_empty() {
            return unsupported("anything but one programmatic edge to a node with no other");
        }
        (node.after, node.overlaps) = (vec![from - 1], true);
        Ok(())
    }
);

export!(cuGraphInstantiateWithFlags(out: Out<Handle>, graph: Handle, _flags: u64), |driver| {
    let (handle, device) = (driver.new_handle(), driver.current()?);
    let steps = graph::schedule(driver.graphs.get(graph, device)?);
    let unloaded = |work: &Work| matches!(work, Work::Kernel(it) if !driver.modules.0.contains_key(&it.module));
    require(!steps.iter().any(|step| unloaded(&step.work)), INVALID_HANDLE, "a module of the graph was unloaded")?;
    put(out, driver.executables.add(handle, device, steps.into()))
});

export!(cuGraphLaunch(executable: Handle, stream: Handle), |driver| {
    driver.stream(stream)?.1.forbid_in_capture()?;
    let steps = driver.executables.get(executable, driver.current()?)?.clone();
    driver.enqueue(stream, Work::Graph(steps))
});

export!(cuGraphDestroy(graph: Handle), |driver| driver.graphs.remove(graph, driver.current()?));
export!(cuGraphExecDestroy(executable: Handle), |driver| driver.executables.remove(executable, driver.current()?));
