//! As `mistakes_of_type.rs`, for those that only a full build finds. `signal` takes [1, 20, 3] to [1, 9, 5].

use std::hint::black_box;

use names::tensorlet::sensor::{Span, Window};
use names::tensorlet::{Arena, Input, Output};

fn main() {
    let arena = &mut Arena::<8192>::new();
    let mut model = signal::Model::new(arena);
    Window::<i8, 21, 3, 1>::new().take().unwrap().copy_into(model.input()); // differ in size
    Window::<i8, 10, 6, 1>::new().take().unwrap().copy_into(model.input()); // is neither
    Window::<i8, 60, 1, 1>::new().take().unwrap().copy_into(model.input()); // is neither
    Window::<i8, 20, 3, 1>::new().take().unwrap().channels_first().copy_into(model.input()); // in the other order
    model.run().argmax(); // has several rows
    black_box(other_shapes as fn(_, _, _, _, _));
}

fn other_shapes(span: Span<i8, 4, 4>, square: Input<i8, 16, 4>, flat: Input<i8, 16>, lone: Output<i8, 1>, mask: Output<i8, 9, 1>) {
    span.copy_into(square); // does not show its order
    span.copy_into(flat); // does not show its order
    lone.argmax(); // the argmax of a lone score
    mask.argmax_rows().count(); // each row is a lone score
}
