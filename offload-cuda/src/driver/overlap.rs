//! Rewrites PTX so that a kernel may start before the one that it depends on has ended.
//!
//! CUDA calls this programmatic dependent launch. It hides most of the gap between two kernels of a graph. The committed
//! PTX cannot hold its instructions, since JetPack 5's driver would refuse them. `cargo xtask ptx` shares this file.

/// The first compute capability that has it.
pub(crate) const OLDEST_DEVICE: (u32, u32) = (9, 0);

/// What `kernels/overlap.cuh` leaves where a kernel chooses to wait.
const MARK: &str = "// await earlier kernels";
/// Waits until the earlier kernels have ended and their writes show, and then lets the next kernel start. Every kernel
/// waits before it ends, so a wait covers the kernels before those too.
const WAIT: &str = "griddepcontrol.wait; griddepcontrol.launch_dependents;";

/// The same module, in which every kernel waits before it uses what another may write.
pub(crate) fn with_waits(ptx: &str) -> String {
    let mut parts = ptx.split_inclusive(".entry ");
    let header = parts.next().unwrap_or_default().split_inclusive('\n').map(|line| match line {
        _ if line.starts_with(".version ") => ".version 7.8\n",
        _ if line.starts_with(".target ") => ".target sm_90\n",
        _ => line,
    });
    let kernels = parts.map(|kernel| {
        let waiting = match kernel.contains(MARK) {
            true => kernel.replace(MARK, WAIT),
            false => kernel.replacen('{', &format!("{{ {WAIT}"), 1),
        };
        // The assembler may move a load of read-only memory above the wait.
        waiting.replace("ld.global.nc.", "ld.global.")
    });
    header.map(str::to_owned).chain(kernels).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_waits_at_its_marks_or_else_at_its_start() {
        let module = |header: &str, [start, load, mark]: [&str; 3]| {
            format!(
                "{header}\n.global .u32 TABLE[1] = {{7}};\n\
                 .visible .entry first()\n{{{start}\n{load}.u8 {{%r1}}, [%rd1];\n}}\n\
                 .visible .entry second()\n{{\n{mark}\nret;\n{mark}\n}}\n\0"
            )
        };
        assert_eq!(
            with_waits(&module(".version 7.3\n.target sm_72", ["", "ld.global.nc", MARK])),
            module(".version 7.8\n.target sm_90", [&format!(" {WAIT}"), "ld.global", WAIT])
        );
    }
}
