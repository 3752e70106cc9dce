//! Ops that fold an axis away, or work along one.

use ndarray::{Array0, Array1, Array2, ArrayView1, Axis, Zip, azip};
use tensorlet::Backend;
use tensorlet::op::{Combine, Extreme, Reduce};

use crate::race::{Table, Times};
use crate::{matrix, scatter, view};

pub fn reductions(table: &Table) {
    table.row("sum", &|side| {
        let a = matrix::<f32>(side, 1) - 8.0;
        let ours = view::<_, _, 2>(&a);
        race!(Array0::zeros(()), 0, |y|
            method: y.assign(ours.sum()),
            backend: |cpu| cpu.reduce(Reduce::Sum, &[0, 1], &ours, y),
            ndarray: y[()] = a.sum(),
        )
    });
    table.row("sum over axis 0", &sum::<0>);
    table.row("sum over axis 1", &sum::<1>);
    table.row("max over axis 0", &max::<0>);
    table.row("max over axis 1", &max::<1>);
    table.row("argmax over axis 0", &argmax::<0>);
    table.row("argmax over axis 1", &argmax::<1>);
}

pub fn lines(table: &Table) {
    table.row("running sum along axis 0", &running_sum::<0>);
    table.row("running sum along axis 1", &running_sum::<1>);
    table.row("softmax along axis 0", &softmax::<0>);
    table.row("softmax along axis 1", &softmax::<1>);
}

/// Numbers that seldom tie.
fn scores(side: usize) -> Array2<f32> {
    Array2::from_shape_fn([side; 2], |(y, x)| scatter(y * side + x, 1) as f32 / (1 << 18) as f32)
}

fn sum<const AXIS: isize>(side: usize) -> Times {
    let a = matrix::<f32>(side, 1);
    let ours = view::<_, _, 2>(&a);
    race!(Array1::zeros(side), 1, |y|
        method: ours.sum_axes(&[AXIS]).write_to(y),
        backend: |cpu| cpu.reduce(Reduce::Sum, &[AXIS], &ours, y),
        ndarray: *y = a.sum_axis(Axis(AXIS as usize)),
    )
}

fn max<const AXIS: isize>(side: usize) -> Times {
    let a = scores(side);
    let ours = view::<_, _, 2>(&a);
    race!(Array1::zeros(side), 1, |y|
        method: ours.max_axes(&[AXIS]).write_to(y),
        backend: |cpu| cpu.reduce(Reduce::Max, &[AXIS], &ours, y),
        ndarray: peaks(&a, AXIS, y),
    )
}

/// It reads the matrix in the order of its memory.
fn peaks(a: &Array2<f32>, axis: isize, peaks: &mut Array1<f32>) {
    if axis == 0 {
        *peaks = a.fold_axis(Axis(0), f32::NEG_INFINITY, |peak, &x| peak.max(x));
    } else {
        azip!((peak in peaks, row in a.rows()) *peak = row.fold(f32::NEG_INFINITY, |peak, &x| peak.max(x)));
    }
}

fn argmax<const AXIS: isize>(side: usize) -> Times {
    let a = scores(side);
    let ours = view::<_, _, 2>(&a);
    let position = |line: ArrayView1<'_, f32>| {
        let better =
            |best: (usize, f32), (index, &x): (usize, &f32)| if x > best.1 { (index, x) } else { best };
        line.iter().enumerate().fold((0, f32::NEG_INFINITY), better).0 as i32
    };
    race!(Array1::zeros(side), 1, |y|
        method: ours.argmax_axes::<i32>(&[AXIS]).write_to(y),
        backend: |cpu| cpu.find(Extreme::Max, &[AXIS], &ours, y),
        ndarray: Zip::from(y).and(a.lanes(Axis(AXIS as usize))).for_each(|y, line| *y = position(line)),
    )
}

fn running_sum<const AXIS: isize>(side: usize) -> Times {
    let a = matrix::<f32>(side, 1);
    let ours = view::<_, _, 2>(&a);
    race!(matrix(side, 0), 2, |y|
        backend: |cpu| cpu.cumulative(Combine::Add, AXIS, &ours, y),
        ndarray: {
            y.assign(&a);
            y.accumulate_axis_inplace(Axis(AXIS as usize), |&before, sum| *sum += before);
        },
    )
}

fn softmax<const AXIS: isize>(side: usize) -> Times {
    let (a, axis) = (scores(side), Axis(AXIS as usize));
    let ours = view::<_, _, 2>(&a);
    race!(matrix(side, 0), 2, |y|
        method: ours.softmax(AXIS).write_to(y),
        backend: |cpu| cpu.softmax(AXIS, &ours, y),
        ndarray: {
            let mut greatest = Array1::zeros(side);
            peaks(&a, AXIS, &mut greatest);
            let greatest = greatest.insert_axis(axis);
            Zip::from(&mut *y).and(&a).and_broadcast(&greatest).for_each(|y, x, peak| *y = (x - peak).exp());
            *y /= &y.sum_axis(axis).insert_axis(axis);
        },
    )
}
