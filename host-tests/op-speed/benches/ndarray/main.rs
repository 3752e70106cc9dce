//! Times the core's ops beside ndarray's, and checks that the results agree.
//!
//! `cargo bench -p op-speed -- [WORD | SIDE]...` times the ops whose names hold any of the words, on squares of those sides.
//!
//! Ours runs both as a method of a tensor and on `Cpu::detect`. Each side uses its fastest form that writes into memory that
//! is there already, where it has one.

#[macro_use]
mod race;

mod elementwise;
mod products;
mod reductions;
mod structure;

use ndarray::{Array, Array2, Dimension};
use tensorlet::{Cast, Cpu, Element, Tensor, View};

use self::race::Table;

const SIDES: [usize; 10] = [4, 8, 16, 32, 64, 100, 128, 256, 512, 1024];

fn main() {
    // Cargo adds `--bench`.
    let arguments = std::env::args().skip(1).filter(|argument| !argument.starts_with("--"));
    let (numbers, words): (Vec<_>, Vec<_>) =
        arguments.partition(|argument| argument.parse::<usize>().is_ok());
    let sides = Vec::from_iter(numbers.iter().flat_map(|side| side.parse()).filter(|&side| side > 0));
    let table = Table::new(words, if sides.is_empty() { SIDES.to_vec() } else { sides });

    println!("Our time over ndarray's, with the {} kernels", Cpu::detect().kernels());
    table.print_sides();
    elementwise::arithmetic(&table);
    elementwise::functions(&table);
    elementwise::conditions_and_casts(&table);
    reductions::reductions(&table);
    reductions::lines(&table);
    structure::copies(&table);
    structure::joins_and_picks(&table);
    products::matrices(&table);
    products::vectors(&table);
    products::arrays(&table.with_sides(&[4]));
    structure::permutations(&table.with_sides(&[96, 200]));
}

/// Scattered whole numbers from 1 to 16, whose sums are exact in any order.
fn matrix<T: Element>(side: usize, seed: usize) -> Array2<T> {
    Array2::from_shape_fn([side; 2], |(y, x)| ((scatter(y * side + x, seed) % 16 + 1) as i32).cast_to())
}

/// A number that looks random.
fn scatter(index: usize, seed: usize) -> usize {
    let mixed = (index as u32 ^ (seed as u32) << 24).wrapping_mul(0x9e37_79b9);
    ((mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b) >> 12) as usize
}

fn view<T: Element, D: Dimension, const R: usize>(array: &Array<T, D>) -> View<'_, T, R> {
    let dims = array.shape().try_into().expect("the ranks agree");
    Tensor::from_slice(array.as_slice().expect("it is contiguous"), dims).expect("the shape fits")
}
