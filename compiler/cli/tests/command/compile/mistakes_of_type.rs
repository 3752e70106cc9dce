//! Uses of generated models that could only give garbage. `crates.rs` sees that none compiles.

fn main() {
    let (arena, values) = (&mut names::tensorlet::Arena::<8192>::new(), &[0; 6]);
    let mut model = mixer::Model::new(arena);
    model.run(); // no method named `run` found for struct `mixer::Model
    model.start(); // no method named `start`
    model.input_motion(); // no method named `input_motion`
    model.input_sound().copy_from(values).run(); // no method named `run` found for struct `Filling
    let filled = model.input_sound().copy_from(values).input_motion().copy_from(values);
    filled.run();
    lookups::Model::new(arena).run().output_0; // no field `output_0` on type `Result
}

fn twice(filled: mixer::Filling<'_, '_, 2>) {
    filled.run();
    filled.run(); // use of moved value
}
