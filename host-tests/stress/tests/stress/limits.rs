//! Past each limit a model is refused by that limit's name, before it has taken much memory.

use std::io::Write;

use tensorlet::{Cpu, KernelSet};
use tensorlet_compiler::{Error, Model, Plan};
use tensorlet_stress::file::{Code, File, Options, Type};

const NONE: Options = Options::NONE;
const MANUAL: &str = include_str!("../../../../docs/operators.md");

/// `stated` is the limit as the manual gives it.
#[track_caller]
fn refuses(load: impl FnOnce() -> Result<Model, Error>, words: &str, stated: &str) {
    const MAX_BYTES: u64 = 600 << 20;
    let mut message = String::new();
    let plan = || load().and_then(|model| Plan::new(&model, &Cpu::new()).map(drop));
    let peak = allocation_counter::measure(|| message = plan().expect_err("it is past a limit").to_string())
        .bytes_max;
    assert!(message.contains(words), "{message}");
    assert!(peak < MAX_BYTES, "it took {peak} bytes");
    assert!(MANUAL.contains(&format!("| {stated} |")), "the manual lacks {stated}");
}

/// A model from an input of this type and shape to the tensor that `body` gives.
fn model(
    dtype: Type,
    shape: &[i32],
    body: impl FnOnce(&mut File, i32) -> i32,
) -> impl FnOnce() -> Result<Model, Error> {
    let mut file = File::default();
    let input = file.tensor(dtype, shape);
    let output = body(&mut file, input);
    let bytes = file.finish(&[input], &[output]);
    || Model::from_tflite(bytes)
}

fn negated(file: &mut File, input: i32) -> i32 {
    file.apply(Code::Neg, NONE, &[input], Type::F32)
}

#[test]
fn the_file() -> std::io::Result<()> {
    for (start, words) in [(b"\0\0\0\0TFL3", "limit of 1073741824 bytes"), (b"PK\x03\x04\0\0\0\0", "zip")] {
        let mut file = tempfile::NamedTempFile::new()?;
        file.write_all(start)?;
        file.as_file().set_len((1 << 30) + 1)?;
        refuses(|| Model::load(file.path()), words, "1 GiB");
    }
    Ok(())
}

#[test]
fn shapes() {
    refuses(model(Type::F32, &[1; 7], negated), "7 axes, and the limit is 6", "6");
    refuses(model(Type::F32, &[1 << 20; 6], negated), "limit is 268435456 elements", "2^28");
}

#[test]
fn the_arena() {
    refuses(
        model(Type::F32, &[1 << 28], |file, input| {
            let other = negated(file, input);
            file.apply(Code::Add, NONE, &[input, other], Type::F32)
        }),
        "its arena would take",
        "1 GiB each",
    );
}

#[test]
fn a_faster_kernel_takes_no_model_past_the_limit_on_weights() -> Result<(), Error> {
    // Each layer has another size of image, and so packs the filter again: in 9 MB, or in 22 MB for Winograd.
    let stack = |layers| {
        model(Type::F32, &[1, 128, 128, 512], move |file, input| {
            let filter = 1_f32.to_le_bytes().repeat(512 * 9 * 512);
            let filter = file.constant(Type::F32, &[512, 3, 3, 512], &filter);
            let unpadded = file.options(1, &[1, 1, 1]);
            (0..layers).fold(input, |image, _| {
                let sums = file.apply(Code::Conv, unpadded, &[image, filter, -1], Type::F32);
                file.apply(Code::Tanh, NONE, &[sums], Type::F32)
            })
        })
    };
    let all_are = |name: &str, plan: Plan<'_>| {
        plan.layers().iter().filter_map(|layer| layer.kernel()).all(|kernel| kernel.contains(name))
    };
    assert!(all_are("avx2_f32_winograd", Plan::new(&stack(2)()?, &KernelSet::Avx2)?));
    let deep = stack(54)()?;
    assert!(all_are("avx2_f32_gemm", Plan::new(&deep, &KernelSet::Avx2)?));
    // This one joins each layer with its function at first.
    Plan::new(&deep, &Cpu::detect()).map(drop)
}

#[test]
fn inputs_and_operands() {
    let mut file = File::default();
    let input = file.tensor(Type::F32, &[1]);
    let bytes = file.finish(&[input], &[input; 1025]);
    refuses(|| Model::from_tflite(bytes), "limit of 1024 inputs, or outputs", "1,024 each");
    let join =
        |file: &mut File, input| file.apply(Code::Concatenation, NONE, &vec![input; 100_001], Type::F32);
    refuses(
        model(Type::F32, &[1], join),
        "limit of 100000 inputs, or outputs, of one operator",
        "100,000 each",
    );
}

#[test]
fn a_loop_that_never_ends() {
    let forever = |file: &mut File, input| {
        let condition = file.subgraph(|file| [vec![], vec![file.constant(Type::Bool, &[], &[1])]]);
        let body = file.subgraph(|_| [vec![], vec![]]);
        let options = file.options(93, &[condition, body]);
        file.operator(Code::While, options, &[], &[]);
        input
    };
    refuses(model(Type::F32, &[1], forever), "limit of 250000 steps", "250,000");
}

#[test]
fn a_subgraph_that_calls_itself() {
    let recur = |file: &mut File, input| {
        let options = file.options(103, &[1]);
        file.subgraph(|file| {
            file.operator(Code::CallOnce, options, &[], &[]);
            [vec![], vec![]]
        });
        file.operator(Code::CallOnce, options, &[], &[]);
        input
    };
    refuses(model(Type::F32, &[1], recur), "limit of 8 subgraphs", "8");
}

#[test]
fn empty_tensors_that_take_no_step() {
    let split = |file: &mut File, last| {
        let parts: Vec<_> = (0..50_000).map(|_| file.tensor(Type::F32, &[])).collect();
        let axis = file.integers(&[0]);
        file.operator(Code::Split, NONE, &[axis, last], &parts);
        parts[0]
    };
    refuses(
        model(Type::F32, &[0], |file, input| file.repeat(99, Type::F32, input, split)),
        "limit of 750000 tensors",
        "750,000",
    );
}

#[test]
fn variables() {
    let huge = |file: &mut File, _| {
        let (handle, state) = (file.variable("huge"), file.tensor(Type::I64, &[1 << 28]));
        file.operator(Code::ReadVariable, NONE, &[handle], &[state]);
        state
    };
    refuses(model(Type::F32, &[1], huge), "limit of 268435456 bytes of constants and state", "256 MiB");
    refuses(
        model(Type::F32, &[1], |file, _| file.variable(&"x".repeat(4097))),
        "4096 bytes in a variable's name",
        "4,096 bytes",
    );
}

#[test]
fn a_first_value_that_fills_gigabytes() {
    let start = |file: &mut File, input| {
        let graph = file.subgraph(|file| {
            let operands = [file.integers(&[1 << 28]), file.constant(Type::I64, &[], &[1; 8])];
            file.apply(Code::Fill, NONE, &operands, Type::I64);
            [vec![], vec![]]
        });
        let options = file.options(103, &[graph]);
        file.operator(Code::CallOnce, options, &[], &[]);
        input
    };
    refuses(model(Type::F32, &[1], start), "bytes of constants and state", "256 MiB");
}

#[test]
fn a_constant_that_doubles_in_each_turn() {
    let double = |file: &mut File, _| {
        let first = file.constant(Type::I64, &[1], &[1; 8]);
        file.repeat(60, Type::I64, first, |file, last| {
            // Folding would leave it for run time, if it grew past what it reads.
            let twin = file.apply(Code::Concatenation, NONE, &[last], Type::I64);
            file.apply(Code::Concatenation, NONE, &[last, twin], Type::I64)
        })
    };
    refuses(model(Type::F32, &[1], double), "bytes of constants and state", "256 MiB");
}

#[test]
fn a_pool_of_a_constant_that_would_take_hours() {
    let pool = |file: &mut File, _| {
        let image = file.constant(Type::I8, &[1, 1024, 1024, 1], &vec![1; 1 << 20]);
        let options = file.options(5, &[0, 1, 1, 1024, 1024]);
        file.apply(Code::AveragePool, options, &[image], Type::I8)
    };
    refuses(model(Type::F32, &[1], pool), "limit of 134217728 operations on constants", "2^27");
}

#[test]
fn weights_that_every_turn_uses() {
    let layer = |file: &mut File, last| {
        let weights = file.constant(Type::I8, &[1, 1 << 20], &vec![1; 1 << 20]);
        file.apply(Code::FullyConnected, NONE, &[last, weights], Type::I8);
        last
    };
    refuses(
        model(Type::I8, &[1, 1 << 20], |file, input| file.repeat(5000, Type::I8, input, layer)),
        "limit of 4294967296 weights",
        "2^32",
    );
}

#[test]
fn long_lists_that_are_read_again() {
    let carry = |file: &mut File, input| {
        let scaled = file.constant_with_scales(Type::I32, &[1], &[0; 4], 1 << 20);
        // These come just short of the limit, and are quicker to read than scales.
        for _ in 0..41 {
            file.apply(Code::Bucketize, NONE, &vec![input; 100_000], Type::F32);
        }
        file.apply(Code::Concatenation, NONE, &[scaled; 3], Type::I32);
        input
    };
    refuses(model(Type::F32, &[1], carry), "limit of 134217728 entries of the file", "2^27");
}

#[test]
fn reasons() {
    let unknown = |file: &mut File, input| {
        (0..2000).fold(input, |last, _| file.apply(Code::Bucketize, NONE, &[last], Type::F32))
    };
    refuses(model(Type::F32, &[1], unknown), "limit of 1000 reasons", "1,000");
}

#[test]
fn a_message_quotes_only_the_ends_of_a_long_constant() {
    let reshape = |file: &mut File, input| {
        let shape = file.integers(&vec![-7; 100_000]);
        file.apply(Code::Reshape, NONE, &[input, shape], Type::F32)
    };
    let message = model(Type::F32, &[1], reshape)().expect_err("it is no shape").to_string();
    assert!(message.contains("-7, -7") && message.len() < 2200, "{message}");
}
