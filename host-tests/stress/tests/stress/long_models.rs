//! Long models take the passes' and the planner's cheaper ways, which must give the same results.

use tensorlet::{Cpu, KernelSet, Reference};
use tensorlet_compiler::{Error, Generated, Model, Options, Plan};
use tensorlet_stress::file::{Code, File, Type};
use tensorlet_stress::graphs::{self, FAMILIES};
use tensorlet_stress::model::{Outcome, exercise};

/// What `exercise` starts a float input with.
const INPUT: [f32; 4] = [-4.0, 151.0 / 32.0 - 4.0, 46.0 / 32.0 - 4.0, 197.0 / 32.0 - 4.0];

fn output_of(values: impl IntoIterator<Item = f32>) -> Outcome {
    Outcome::Ran(vec![values.into_iter().flat_map(f32::to_le_bytes).collect()])
}

#[test]
fn hundreds_of_branches_keep_their_values() {
    assert_eq!(exercise(&graphs::wide(2 * 601)), output_of(INPUT.map(|value| -value)));
}

#[test]
fn a_concatenation_keeps_the_part_of_every_turn() {
    assert_eq!(exercise(&graphs::growing(3 * 300)), output_of([INPUT[0]].into_iter().chain([1.0; 300])));
}

/// A layer in bands may write just ahead of its input, but along a chain those leads add up.
#[test]
fn a_chain_of_equal_layers_fits_little_more_than_its_input_and_one_tensor() -> Result<(), Error> {
    let mut file = File::default();
    let input = file.tensor(Type::F32, &[1, 64, 8, 4]);
    let filter = file.constant(Type::F32, &[4, 3, 3, 4], &0.5_f32.to_le_bytes().repeat(144));
    let padded = file.options(1, &[0, 1, 1]);
    let output =
        (0..20).fold(input, |image, _| file.apply(Code::Conv, padded, &[image, filter, -1], Type::F32));
    let model =
        Model::from_tflite_with(file.finish(&[input], &[output]), &Options::new().ram_budget(18_000))?;
    assert!(Plan::new(&model, &Reference)?.arena_bytes() <= 18_000);
    Ok(())
}

/// Time is for the benchmark. What is allocated grows with it, and can be counted exactly.
#[test]
fn four_times_the_length_allocates_about_four_times_as_much() {
    for (name, family) in FAMILIES {
        let [short, long] = [1500, 6000].map(family).map(|file| {
            let compile = || {
                let model = Model::from_tflite(file)?;
                Generated::new("long", &model, KernelSet::Dsp)?;
                Ok::<_, Error>(Plan::new(&model, &Cpu::new())?.steps().count())
            };
            allocation_counter::measure(|| assert!(compile().unwrap() > 100, "{name}")).bytes_total
        });
        assert!(long < 5 * short, "{name}: {short} bytes, and then {long}");
    }
}
