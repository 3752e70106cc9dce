//! What a reader of the report must know of the machine. None of it names the machine or its user.

use std::io::{self, Write};
use std::process::Command;
use std::{env, fs};

use tensorlet_cuda::Cuda;

/// It comes before the GPU starts, so that a report of one that does not has it too.
pub(crate) fn describe_system(out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "Tensorlet {}, on {}", env!("CARGO_PKG_VERSION"), env::consts::ARCH)?;
    let power_mode = Command::new("nvpmodel").arg("-q").output().map(|output| output.stdout);
    for (what, bytes) in [
        ("Board", fs::read("/proc/device-tree/model")),
        ("Jetson Linux", fs::read("/etc/nv_tegra_release")),
        ("Power", power_mode),
    ] {
        let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
        if let Some(line) = text.lines().find(|line| what != "Power" || line.contains("Power Mode")) {
            writeln!(out, "{what}: {}", line.trim_matches(['\0', '#', ' ']))?;
        }
    }
    Ok(())
}

pub(crate) fn describe_gpu(out: &mut impl Write, cuda: &Cuda) -> io::Result<()> {
    let ((major, minor), (driver_major, driver_minor)) = (cuda.compute_capability(), cuda.driver_version());
    let (name, multiprocessors) = (cuda.name_of_device(), cuda.multiprocessors());
    writeln!(out, "GPU: {name}, compute capability {major}.{minor}, {multiprocessors} multiprocessors")?;
    writeln!(out, "Driver: CUDA {driver_major}.{driver_minor}")?;
    writeln!(out, "Kernels: {}", cuda.tensor_cores())
}
