//! What a user sees of shapes, state, faults and layers that cost nothing.

use anyhow::Result;
use tensorlet::{Cpu, KernelSet};
use tensorlet_compiler::{Error, Generated, Model, Options, Plan, Session};
use tensorlet_suite::Random;

fn load(case: &str, options: &Options) -> Result<Model, Error> {
    Model::load_with(format!("cases/{case}/model.tflite"), options)
}

fn with_session<T>(model: &Model, work: impl FnOnce(&mut Session<Cpu>) -> Result<T>) -> Result<T> {
    work(&mut Session::from_model(model, Cpu::detect())?)
}

fn infer<const N: usize>(session: &mut Session<Cpu>, input: &[u8]) -> Result<[u8; N]> {
    let mut output = [0; N];
    session.write_input_bytes(0, input)?;
    session.run()?;
    session.read_output_bytes(0, &mut output)?;
    Ok(output)
}

#[test]
fn a_batch_gives_what_its_samples_give_one_by_one() -> Result<()> {
    const CASE: &str = "conv_1d_dynamic_batch";
    let mut samples = [0; 3 * 24];
    Random::new(1).fill(&mut samples);
    let singly: Result<Vec<[u8; 25]>> = with_session(&load(CASE, &Options::new())?, |session| {
        Ok(samples.chunks(24).map(|sample| infer(session, sample)).collect())
    })?;
    let singly = singly?.concat();
    for options in [Options::new().batch(3), Options::new().input_shape(0, &[3, 12, 2])] {
        let model = load(CASE, &options)?;
        assert!(model.outputs().map(|output| output.shape()).eq([[3, 5, 5]]));
        assert_eq!(with_session(&model, |session| infer::<75>(session, &samples))?[..], singly);
    }
    Ok(())
}

#[test]
fn a_shape_that_the_file_fixes_cannot_be_changed() {
    for (case, options, words) in [
        ("conv_1d", Options::new().batch(7), "its batch is fixed, and cannot be 7"),
        (
            "conv_1d_dynamic_batch",
            Options::new().input_shape(0, &[1, 13, 2]),
            "has shape [?, 12, 2], which cannot be [1, 13, 2]",
        ),
        ("conv_1d_dynamic_batch", Options::new().input_shape(1, &[1]), "for input 1, but the model has 1"),
        ("conv_1d_dynamic_batch", Options::new().batch(usize::MAX), "the limit is"),
    ] {
        let message = load(case, &options).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn reset_restores_the_state() -> Result<()> {
    with_session(&load("variables_streaming_buffer", &Options::new())?, |session| {
        let first: [u8; 5] = infer(session, &[90, 20, 200, 60])?;
        assert_ne!(infer(session, &[90, 20, 200, 60])?, first);
        session.reset()?;
        assert_eq!(infer(session, &[90, 20, 200, 60])?, first);
        Ok(())
    })
}

#[test]
fn a_bad_index_is_reported_and_the_other_layers_still_run() -> Result<()> {
    with_session(&load("gathers", &Options::new())?, |session| {
        let mut last_output = |index: i32| {
            session.write_input(0, &[1_i8; 60])?;
            session.write_input(1, &[index; 6])?;
            session.write_input(2, &[1_i32; 4])?;
            let (outcome, mut output) = (session.run(), [0.0_f32; 12]);
            session.read_output(8, &mut output)?;
            anyhow::Ok((outcome.err().map(|error| error.to_string()), output))
        };
        let ((fault, output), (none, expected)) = (last_output(5)?, last_output(4)?);
        assert_eq!((fault.as_deref(), none), (Some("gather: index 5 is out of range, as there are 5"), None));
        assert!(output == expected && output != [0.0; 12]);
        Ok(())
    })
}

/// The indices of the operators that have a layer.
fn operators_that_cost(case: &str) -> Result<Vec<usize>> {
    let model = load(case, &Options::new())?;
    let mut indices: Vec<_> =
        Plan::new(&model, &KernelSet::Dsp)?.layers().iter().map(|layer| layer.index()).collect();
    indices.dedup();
    Ok(indices)
}

#[test]
fn moving_data_costs_nothing_where_it_can() -> Result<()> {
    // Four reshapes go.
    assert_eq!(operators_that_cost("conv_1d_dynamic_batch")?, [1, 4]);
    // The pads at 2, 4 and 6 fold. That at 0 is an output, 1 has another value, and 8 adds channels.
    assert_eq!(operators_that_cost("padding_before_convolution")?, [0, 1, 3, 5, 7, 8, 9, 10, 11]);
    // The concatenation at 3 goes. The other two take a tensor that has another place as well.
    assert_eq!(operators_that_cost("producers_of_a_concatenation")?, [0, 1, 2, 4, 5, 6, 7]);
    // The caller writes both inputs straight into theirs.
    assert_eq!(operators_that_cost("signature_names")?, [0]);
    Ok(())
}

#[test]
fn a_run_gives_a_result_only_if_it_can_meet_a_fault() -> Result<()> {
    for (case, can_fault) in [
        ("gathers", true),
        ("arithmetic_int8", true),
        ("arithmetic_integers", true),
        ("while_on_data", true),
        // These have constant indices, or divide floats.
        ("nearest_neighbor", false),
        ("while_three_turns", false),
        ("arithmetic_float", false),
    ] {
        let generated = Generated::new("model", &load(case, &Options::new())?, KernelSet::Portable)?;
        assert_eq!(generated.source().contains("::tensorlet::Fault>"), can_fault, "{case}");
    }
    Ok(())
}

#[test]
fn a_session_finds_inputs_and_outputs_by_name() -> Result<()> {
    with_session(&load("signature_names", &Options::new())?, |session| {
        let mut joined = [0_i8; 12];
        session.write_input("motion", &[1_i8; 6])?;
        session.write_input("sound", &[2_i8; 6])?;
        session.run()?;
        session.read_output("joined", &mut joined)?;
        assert_eq!(joined[..], [[1; 6], [2; 6]].concat());
        let refusal = session.write_input("gyro", &[0_i8; 6]).unwrap_err().to_string();
        assert_eq!(refusal, r#"there is no input "gyro": the model has ["sound", "motion"]"#);
        Ok(())
    })?;
    with_session(&load("gathers", &Options::new())?, |unnamed| {
        assert!(unnamed.write_input("", &[0_i8; 60]).unwrap_err().to_string().starts_with("several inputs"));
        Ok(())
    })
}

#[test]
fn accessors_take_their_names_from_the_signature() -> Result<()> {
    let generated = Generated::new("model", &load("signature_names", &Options::new())?, KernelSet::Portable)?;
    for item in
        ["pub fn input_sound(", "pub fn input_motion(", "pub output_mixed:", "pub const OUTPUT_JOINED_SHAPE"]
    {
        assert!(generated.source().contains(item), "{item}");
    }
    let model = load("signature_with_one_tensor_twice", &Options::new())?;
    assert!(model.outputs().map(|output| output.name()).eq(["first", "second"]));
    Ok(())
}
