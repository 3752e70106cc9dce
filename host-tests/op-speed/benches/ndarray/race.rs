//! Times the contestants of one op, and prints its rows.

use std::hint::black_box;
use std::time::{Duration, Instant};

use ndarray::{Array, Dimension};
use tensorlet::{Element, Error, Tensor, ViewMut};

/// The contestants take turns, so that a busy machine slows all alike. The best turn of each counts.
const TURN: Duration = Duration::from_micros(100);
const LEAST_TURNS: usize = 5;
const RACE: Duration = Duration::from_millis(20);

/// How far a float may be from ndarray's, relative to it. The orders of sums differ.
const TOLERANCE: f64 = 1e-5;

const NAME_WIDTH: usize = 34;
const INTERFACE_WIDTH: usize = 13;
const CELL_WIDTH: usize = 10;

/// Races ndarray against a method, a call on `Cpu::detect`, or both. Each writes into the array `$output`.
macro_rules! race {
    ($output:expr, $rank:literal, |$y:ident| $(method: $method:expr,)? $(backend: |$cpu:ident| $call:expr,)? ndarray: $theirs:expr $(,)?) => {
        $crate::race::race::<_, _, $rank>(
            $output,
            &mut [
                $(("method", &mut |$y| $method),)?
                $(("Cpu::detect", &mut {
                    let mut $cpu = tensorlet::Cpu::detect();
                    move |$y| $call
                }),)?
            ],
            &|$y| $theirs,
        )
    };
}

/// Nanoseconds for one op.
pub struct Times {
    ours: Vec<(&'static str, f64)>,
    theirs: f64,
}

/// Which ops to time, and at which sizes.
pub struct Table {
    words: Vec<String>,
    sides: Vec<usize>,
}

impl Table {
    pub fn new(words: Vec<String>, sides: Vec<usize>) -> Self {
        Self { words, sides }
    }

    /// For ops that are timed at sizes of their own.
    pub fn with_sides(&self, sides: &[usize]) -> Self {
        let table = Self::new(self.words.clone(), sides.to_vec());
        table.print_sides();
        table
    }

    pub fn print_sides(&self) {
        println!();
        print_line("", "side", self.sides.iter().map(usize::to_string));
    }

    /// Has `race` time the op at each side.
    pub fn row(&self, name: &str, race: &dyn Fn(usize) -> Times) {
        if !(self.words.is_empty() || self.words.iter().any(|word| name.contains(word))) {
            return;
        }
        let cells = Vec::from_iter(self.sides.iter().map(|&side| race(side)));
        print_line(name, "ndarray, ns", cells.iter().map(|times| format!("{:.1}", times.theirs)));
        for (index, (interface, _)) in cells[0].ours.iter().enumerate() {
            print_line(
                "",
                interface,
                cells.iter().map(|times| format!("{:.2}", times.ours[index].1 / times.theirs)),
            );
        }
    }
}

fn print_line(name: &str, interface: &str, cells: impl Iterator<Item = String>) {
    let cells: String = cells.map(|cell| format!(" {cell:>CELL_WIDTH$}")).collect();
    println!("{name:NAME_WIDTH$}{interface:INTERFACE_WIDTH$}{cells}");
}

type Ours<'a, T, const R: usize> = &'a mut dyn FnMut(&mut ViewMut<'_, T, R>) -> Result<(), Error>;

/// All write into `output`, so that none gains from where its memory lies. Each first finds it as it is given.
#[inline(never)]
pub fn race<T: Element, D: Dimension, const R: usize>(
    mut output: Array<T, D>,
    ours: &mut [(&'static str, Ours<'_, T, R>)],
    theirs: &dyn Fn(&mut Array<T, D>),
) -> Times {
    let (given, mut expected) = (output.clone(), output.clone());
    theirs(&mut expected);
    for (interface, work) in &mut *ours {
        output.assign(&given);
        work(&mut view_mut(&mut output)).expect("the shapes fit");
        for (got, wanted) in output.iter().zip(&expected) {
            let (got, wanted): (f64, f64) = (got.cast_to(), wanted.cast_to());
            assert!(
                (got - wanted).abs() <= TOLERANCE * wanted.abs(),
                "{interface} gives {got}, not {wanted}"
            );
        }
    }

    let never = ours.iter().map(|&(interface, _)| (interface, f64::INFINITY));
    let (mut best, start) = (Times { ours: never.collect(), theirs: f64::INFINITY }, Instant::now());
    for _ in (0..).take_while(|&turn| turn < LEAST_TURNS || start.elapsed() < RACE) {
        for ((_, work), (_, best)) in ours.iter_mut().zip(&mut best.ours) {
            let (mut tensor, work) = (view_mut(&mut output), black_box(work));
            *best = best.min(nanoseconds(|| work(&mut tensor).expect("the shapes fit")));
        }
        let theirs = black_box(theirs);
        best.theirs = best.theirs.min(nanoseconds(|| theirs(&mut output)));
    }
    best
}

fn view_mut<T: Element, D: Dimension, const R: usize>(array: &mut Array<T, D>) -> ViewMut<'_, T, R> {
    let dims = array.shape().try_into().expect("the ranks agree");
    Tensor::from_mut_slice(array.as_slice_mut().expect("it is contiguous"), dims).expect("the shape fits")
}

/// The mean time of `work` over one turn, in batches that double so as to hide the clock's cost.
fn nanoseconds(mut work: impl FnMut()) -> f64 {
    let (start, mut runs) = (Instant::now(), 0);
    while runs == 0 || start.elapsed() < TURN {
        (0..=runs).for_each(|_| work());
        runs = 2 * runs + 1;
    }
    start.elapsed().as_secs_f64() * 1e9 / f64::from(runs)
}
