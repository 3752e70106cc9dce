//! The kernels that must be fast hold the instructions that make them so.

use std::fs;

use crate::crate_folder;
use crate::kernel::{Instruction, Kernel};
use crate::module::Module;

/// The kernels of the modules and with the names that `chosen` takes, which must be some.
fn kernels(chosen: impl Fn(&str, &str) -> bool) -> Vec<Kernel> {
    let mut kernels = Vec::new();
    for module in Module::all(crate_folder()).unwrap() {
        let ptx =
            fs::read_to_string(module.ptx_path()).expect("a PTX file is missing: run `cargo xtask ptx`");
        kernels.extend(Kernel::all_in(&ptx).filter(|kernel| chosen(&module.name, &kernel.name)));
    }
    assert!(!kernels.is_empty(), "no kernel has the name that this test looks for");
    kernels
}

#[track_caller]
fn assert_all(kernels: &[Kernel], holds: impl Fn(&Kernel) -> bool) {
    let lacking: Vec<_> = kernels.iter().filter(|kernel| !holds(kernel)).map(|kernel| &kernel.name).collect();
    assert!(lacking.is_empty(), "these kernels lack the instructions: {lacking:?}");
}

#[test]
fn tensor_core_loops_copy_16_bytes_load_matrices_and_multiply_them() {
    assert_all(&kernels(|_, name| name.starts_with("mma_")), |kernel| {
        kernel.loops().any(|body| {
            body.iter().any(|instruction| instruction.is("mma.sync"))
                && body.iter().any(|instruction| instruction.is("ldmatrix"))
                && body.iter().any(Instruction::copies_16_bytes_asynchronously)
        })
    });
}

#[test]
fn pipelined_f32_loops_copy_and_load_16_bytes() {
    assert_all(&kernels(|_, name| name.starts_with("fma_")), |kernel| {
        kernel.loops().any(|body| {
            body.iter().any(|instruction| instruction.is("fma"))
                && body.iter().any(|instruction| instruction.is_16_byte("ld.shared"))
                && body.iter().any(Instruction::copies_16_bytes_asynchronously)
        })
    });
}

#[test]
fn the_plain_int8_loop_feeds_dp4a_with_16_byte_shared_loads() {
    assert_all(&kernels(|_, name| name == "gemm_i8"), |kernel| {
        kernel.loops().any(|body| {
            body.iter().any(|instruction| instruction.is("dp4a"))
                && body.iter().any(|instruction| instruction.is_16_byte("ld.shared"))
        })
    });
}

fn has_16_byte_global_load(kernel: &Kernel) -> bool {
    kernel.instructions.iter().any(|instruction| instruction.is_16_byte("ld.global"))
}

#[test]
fn elementwise_kernels_load_16_bytes() {
    assert_all(
        &kernels(|module, name| module.starts_with("map") && name != "dequantize"),
        has_16_byte_global_load,
    );
}

/// It writes four times what it reads, so its output is the wide side.
#[test]
fn dequantize_stores_16_bytes() {
    assert_all(&kernels(|_, name| name == "dequantize"), |kernel| {
        kernel.instructions.iter().any(|instruction| instruction.is_16_byte("st.global"))
    });
}

#[test]
fn the_copy_loads_16_bytes() {
    assert_all(&kernels(|_, name| name == "copy"), has_16_byte_global_load);
}

#[test]
fn depthwise_and_matrix_vector_kernels_load_16_bytes() {
    assert_all(
        &kernels(|module, name| {
            module == "gemv" || (module.starts_with("depthwise") && !name.ends_with("x1"))
        }),
        has_16_byte_global_load,
    );
}
