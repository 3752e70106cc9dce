//! `tensorlet inspect`.

use serde_json::json;
use tensorlet::KernelSet;
use tensorlet_cli::text::grouped;
use tensorlet_compiler::{Layer, Model, Plan};

use crate::support::{CONV, Folder, assert_success, case_file, report, tensorlet};

#[test]
fn shows_the_tensors_the_layers_and_the_memory() {
    let path = case_file(CONV, "model.tflite");
    let model = Model::load(&path).unwrap();
    for kernels in KernelSet::ALL {
        let text =
            assert_success(tensorlet("inspect", &path).args(["--kernels", kernels.name()]).output().unwrap());
        let plan = Plan::new(&model, kernels).unwrap();
        // AVX-512 without VNNI adds nothing for int8.
        let owner = if *kernels == KernelSet::Avx512 { KernelSet::Avx2 } else { *kernels };
        // 7 * 6 * 8 outputs, each of 3 * 3 * 8 products.
        let lines: [&[&str]; _] = [
            &["input 0", "int8[1, 7, 6, 8]", "scale", "zero point"],
            &["output 0", "int8[1, 7, 6, 8]"],
            &[
                "CONV_2D",
                &format!(" {}_i8_", owner.name().replace('-', "_")),
                plan.layers()[0].kernel().unwrap(),
                "24,192",
                "int8[1, 7, 6, 8] -> int8[1, 7, 6, 8]",
            ],
            &[&format!("With the {kernels} kernels"), kernels.cores()],
            &["24,192 MACs"],
            &[&format!(
                " {} bytes of RAM ({} of arena,",
                grouped(plan.ram_bytes()),
                grouped(plan.arena_bytes())
            )],
            &[&format!(
                " {} bytes of flash ({} of weights,",
                grouped(plan.flash_bytes()),
                grouped(plan.constant_bytes())
            )],
        ];
        for words in lines {
            let found = text.lines().any(|line| words.iter().all(|word| line.contains(word)));
            assert!(found, "no line has {words:?}:\n{text}");
        }
    }
}

#[test]
fn json_has_just_these_fields() {
    let path = case_file(CONV, "model.tflite");
    let (model, got) = (Model::load(&path).unwrap(), report(&path, &["--cpu", "cortex-m4"]));
    let plan = Plan::new(&model, &KernelSet::Dsp).unwrap();
    let layer = &plan.layers()[0];
    let [read, written] = [layer.inputs().next().unwrap(), layer.output()];
    let tensors = [model.inputs().next().unwrap(), model.outputs().next().unwrap(), &read, &written];
    let [mut input, output, read, written] = tensors.map(|tensor| {
        let (name, codes) = (tensor.name(), tensor.quantization().unwrap());
        let (scale, zero_point) = (codes.scale().to_string().parse::<f64>().unwrap(), codes.zero_point());
        json!({
            "name": name, "dtype": "int8", "shape": [1, 7, 6, 8], "scale": scale, "zero_point": zero_point,
        })
    });
    input["open_axes"] = json!([]);
    let (arena, weights) = (plan.arena_bytes(), plan.constant_bytes());
    let (stack, code) = (plan.stack_bytes(), plan.code_bytes());
    let expected = json!({
        "kernels": "dsp", "macs": 24192, "ram_bytes": arena + stack, "flash_bytes": weights + code,
        "arena_bytes": arena, "state_bytes": 0, "stack_bytes": stack, "weight_bytes": weights, "code_bytes": code,
        "signatures": [], "signature": null, "missing_options": [],
        "inputs": [input], "outputs": [output], "bands": [],
        "layers": [{
            "index": 0, "operator": "CONV_2D", "kernel": layer.kernel(), "inputs": [read], "output": written,
            "faster_kernel": null, "iterations": 1, "macs": 24192, "weight_bytes": layer.needs().packed_bytes(),
            "scratch_bytes": layer.needs().scratch_bytes(), "live_bytes": plan.live_bytes()[0],
        }],
    });
    assert_eq!(got, expected);
}

#[test]
fn the_layers_account_for_the_totals() {
    // Between them, these have branches, constants, views, state and a loop.
    for name in [
        "residual",
        "add_constant",
        "producers_of_a_concatenation",
        "lstm_int8",
        "variables_streaming_buffer",
        "while_three_turns",
        "while_with_rings_and_strides",
        "movement_int8",
    ] {
        let model = Model::load(case_file(name, "model.tflite")).unwrap();
        let plan = Plan::new(&model, &KernelSet::Dsp).unwrap();
        let weights: usize = plan.layers().iter().map(|layer| layer.constant_bytes()).sum();
        assert_eq!(weights.next_multiple_of(8), plan.constant_bytes(), "{name}");
        for (layer, live) in plan.layers().iter().zip(plan.live_bytes()) {
            // A layer that writes state may have nothing in the arena.
            let least = if plan.state_bytes() > 0 { 0 } else { layer.output().bytes() };
            assert!((least + layer.needs().scratch_bytes()..=plan.arena_bytes()).contains(&live), "{name}");
        }
    }
}

#[test]
fn a_loop_is_listed_once_and_its_macs_count_every_iteration() {
    let (folder, path) = (Folder::new(), case_file("while_with_rings_and_strides", "model.tflite"));
    let json = report(&path, &[]);
    assert_eq!(json["macs"], 11 * 6 * 6);
    let layers = json["layers"].as_array().unwrap();
    let first = layers.iter().position(|layer| layer["iterations"] == 8).unwrap();
    let note = format!("Layers {first} to {} are a loop of 8 iterations", first + 3);
    let text = assert_success(
        tensorlet("inspect", &path).arg("--html").arg(folder.path("page.html")).output().unwrap(),
    );
    assert!(text.contains(&note), "{text}");
    assert!(std::fs::read_to_string(folder.path("page.html")).unwrap().contains(&note));
}

#[test]
fn matrix_products_and_lstms_count_their_macs() {
    for (case, operator) in
        [("matmul_int8", "BATCH_MATMUL"), ("matmul_float", "BATCH_MATMUL"), ("lstm_int8", "LSTM")]
    {
        let model = Model::load(case_file(case, "model.tflite")).unwrap();
        let plan = Plan::new(&model, &KernelSet::Portable).unwrap();
        let is_product =
            |layer: &&Layer<'_>| layer.operator().ends_with(operator) && layer.inputs().count() > 1;
        let layer = plan.layers().iter().find(is_product).unwrap();
        let (weights, output) = (layer.inputs().nth(1).unwrap(), layer.output());
        // Each row of the output takes each of one matrix's weights once.
        let matrix: usize = weights.shape().iter().rev().take(2).product();
        assert_eq!(
            layer.macs(),
            (output.elements() / output.shape().last().unwrap() * matrix) as u64,
            "{case}"
        );
    }
}

#[test]
fn the_help_says_which_cores_each_set_is_for() {
    let text = assert_success(
        tensorlet("inspect", &case_file(CONV, "model.tflite")).arg("--help").output().unwrap(),
    );
    for set in KernelSet::ALL {
        assert!(text.lines().any(|line| line.contains(set.name()) && line.contains(set.cores())), "{text}");
    }
}

#[test]
fn unknown_kernels_are_refused_with_the_choices() {
    let output =
        tensorlet("inspect", &case_file(CONV, "model.tflite")).args(["--kernels", "z80"]).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(2));
    assert!(KernelSet::ALL.iter().all(|set| message.contains(set.name())), "{message}");
}

#[test]
fn an_open_batch_is_set_in_any_usual_spelling() {
    let path = case_file("conv_1d_dynamic_batch", "model.tflite");
    for flags in [["--batch", "3"], ["--shape", "3,12,2"], ["--shape", "(3, 12, 2)"], ["--shape", "3x12x2"]] {
        let text = assert_success(tensorlet("inspect", &path).args(flags).output().unwrap());
        assert!(text.contains("int8[3, 5, 5]"), "{flags:?}: {text}");
    }
}
