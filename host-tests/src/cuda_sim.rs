//! Loads and steers the stand-in CUDA driver of `host-tests/cuda-sim`.
//!
//! It has three devices: 0 is sm_87 (an Orin), 1 is sm_72 (a Xavier) and 2 is sm_62 (too old).
//! Queued work runs only when something waits for it. A fault in it is printed to standard error, and
//! from then on every wait for that stream fails. Controls and logs belong to the calling thread.
//! Calls are named by their symbols, such as `cuMemAlloc_v2`.

use std::collections::BTreeMap;
use std::io::ErrorKind;
#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as symlink;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use ::cuda_sim::control::{Controls, Trigger};
pub use ::cuda_sim::control::{Counts, Launched, Resources};
pub use ::cuda_sim::driver::code;
use libloading::Library;

const BUILT: &str = "libcuda_sim.so";

// SAFETY: the library is ours, and runs nothing as it loads.
static LOADED: LazyLock<Library> = LazyLock::new(|| unsafe { Library::new(library()) }.expect("it loads"));

/// Makes this process's later `dlopen("libcuda.so")` find the stand-in.
pub fn install() {
    LazyLock::force(&LOADED);
}

/// The stand-in, as `libcuda.so` in a folder of its own that can go on `LD_LIBRARY_PATH`.
///
/// # Panics
/// If this program has left the folder that Cargo built it in.
pub fn library() -> PathBuf {
    let program = env::current_exe().expect("this program has a path");
    let folder = program.ancestors().skip(1).find_map(folder_of_library).expect("Cargo built the stand-in");
    let link = folder.join("cuda-sim/libcuda.so");
    fs::create_dir_all(folder.join("cuda-sim")).expect("the build folder is writable");
    match symlink(format!("../{BUILT}"), &link) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => panic!("{}: {error}", link.display()),
        _ => link,
    }
}

/// Where it is within a profile's folder: in `deps`, or for a newer Cargo in a folder of each build's own.
fn folder_of_library(profile: &Path) -> Option<PathBuf> {
    let builds = profile.join("build/cuda-sim").read_dir().into_iter().flatten().flatten();
    let folders = builds.map(|build| build.path().join("out")).chain([profile.join("deps")]);
    let dated =
        folders.filter_map(|folder| Some((folder.join(BUILT).metadata().ok()?.modified().ok()?, folder)));
    dated.max().map(|(_, newest)| newest)
}

/// One of the stand-in's functions, for a test that plays another library.
///
/// # Safety
/// `F` is its signature.
pub unsafe fn function<F: Copy>(name: &str) -> F {
    // SAFETY: the caller's promise, and the library is never unloaded.
    *unsafe { LOADED.get(name) }.expect("it is exported")
}

/// The library may have another allocator, so `visit` must not grow or free what the controls own.
fn controls<R>(mut visit: impl FnMut(&mut Controls) -> R) -> R {
    type Lend = fn(&mut dyn FnMut(&mut Controls));
    // SAFETY: this is its signature, and one run of rustc made both the library and the types used here.
    let lend = unsafe { function::<Lend>("cuda_sim_controls") };
    let mut result = None;
    lend(&mut |controls| result = Some(visit(controls)));
    result.expect("the controls were lent")
}

/// Makes one call return `code` and do nothing: the next for `n` = 0, the one after it for 1, and so on.
pub fn fail_nth_call(n: usize, code: u32) {
    controls(|c| (c.failure, c.failed_call) = (Some((Trigger::After(n), code)), None));
}

/// Makes the next call of `name` return `code` and do nothing.
pub fn fail_next(name: &'static str, code: u32) {
    controls(|c| (c.failure, c.failed_call) = (Some((Trigger::Named(name), code)), None));
}

/// Makes every call of `name` return `code` and do nothing, until [`stop_failing`].
pub fn fail_every(name: &'static str, code: u32) {
    controls(|c| (c.failure, c.failed_call) = (Some((Trigger::Every(name), code)), None));
}

/// Withdraws the failure that was asked for, and names the call that it struck, if it did.
pub fn stop_failing() -> Option<&'static str> {
    controls(|c| {
        c.failure = None;
        c.failed_call.take()
    })
}

/// Keeps only the first `count` devices.
pub fn set_device_count(count: usize) {
    controls(|c| c.device_count = count);
}

/// As `cuDriverGetVersion` gives it. It starts as 11040, for CUDA 11.4.
pub fn set_driver_version(version: i32) {
    controls(|c| c.driver_version = version);
}

/// Limits the sum of this thread's live allocations, on the device and pinned. It starts as 8 GiB.
pub fn set_memory_limit(bytes: usize) {
    controls(|c| c.memory_limit = bytes);
}

/// Makes `mma` put its results in the wrong lanes, as if its layout had been misread.
pub fn set_wrong_mma(wrong: bool) {
    controls(|c| c.wrong_mma = wrong);
}

/// How often each call was made since [`clear_logs`].
pub fn calls() -> BTreeMap<&'static str, usize> {
    let mut counts = BTreeMap::new();
    controls(|c| c.calls.iter().for_each(|&name| *counts.entry(name).or_default() += 1));
    counts
}

/// The kernels that ran since [`clear_logs`], in order, with those in graphs. Queued ones have not run.
pub fn kernels() -> Vec<&'static str> {
    launches().iter().map(|launch| launch.kernel).collect()
}

/// As [`kernels`], with what each did.
pub fn launches() -> Vec<Launched> {
    controls(|c| c.launches.clone())
}

/// The [`serial`](Launched::serial) of the next kernel that this thread queues or adds to a graph.
pub fn next_serial() -> usize {
    controls(|c| c.issued)
}

/// Empties [`calls`] and [`kernels`].
pub fn clear_logs() {
    controls(|c| {
        c.calls.clear();
        c.launches.clear();
    });
}

/// The last diagnosis of a faulty kernel or a misused driver.
pub fn last_fault() -> Option<String> {
    controls(|c| c.last_fault.clone())
}

/// What this thread has made and nobody has released.
pub fn resources() -> Resources {
    // SAFETY: as in `controls`.
    unsafe { function::<fn() -> Resources>("cuda_sim_resources")() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_driver_found_by_name_obeys_this_threads_controls() {
        install();
        // SAFETY: the name now means the stand-in.
        let driver = unsafe { Library::new("libcuda.so") }.unwrap();
        // SAFETY: this is its signature.
        let init = *unsafe { driver.get::<extern "C" fn(u32) -> u32>(b"cuInit") }.unwrap();

        fail_nth_call(1, code::UNKNOWN);
        assert_eq!([init(0), init(0), init(0)], [0, code::UNKNOWN, 0]);
        assert_eq!(stop_failing(), Some("cuInit"));
        fail_next("cuMemAlloc_v2", code::UNKNOWN);
        assert_eq!((init(0), stop_failing()), (0, None));

        set_device_count(0);
        assert_eq!(init(0), code::NO_DEVICE);
        assert_eq!(std::thread::spawn(move || init(0)).join().unwrap(), 0);
        assert_eq!(calls(), [("cuInit", 5)].into());
        assert_eq!(resources(), Resources::default());
    }
}
