//! Ops that only move elements.

use ndarray::{Array1, Array2, Array3, Axis, Slice, azip};
use tensorlet::{Backend, concatenate};

use crate::race::{Table, Times};
use crate::{matrix, scatter, view};

pub fn copies(table: &Table) {
    table.row("fill", &|side| {
        let value = side as f32;
        race!(matrix(side, 0), 2, |y|
            method: {
                y.fill(value);
                Ok(())
            },
            backend: |cpu| cpu.fill(value, y),
            ndarray: y.fill(value),
        )
    });
    for (name, is_transposed) in [("copy", false), ("transposed copy", true)] {
        table.row(name, &|side| {
            let a = matrix::<f32>(side, 1);
            let ours = view::<_, _, 2>(&a);
            let (ours, a) = if is_transposed { (ours.transpose(), a.t()) } else { (ours, a.view()) };
            race!(matrix(side, 0), 2, |y|
                method: y.assign(&ours),
                backend: |cpu| cpu.copy(&ours, y),
                ndarray: y.assign(&a),
            )
        });
    }
}

pub fn permutations(table: &Table) {
    for axes in [[2, 0, 1], [1, 2, 0], [0, 2, 1], [2, 1, 0]] {
        table.row(&format!("copy of a cube permuted {axes:?}"), &|side| {
            let cube = Array3::from_shape_fn([side; 3], |(z, y, x)| ((z * side + y) * side + x) as f32);
            let ours =
                view::<_, _, 3>(&cube).permute(axes.map(usize::cast_signed)).expect("they are the axes");
            let theirs = cube.view().permuted_axes(axes);
            race!(Array3::zeros([side; 3]), 3, |y|
                backend: |cpu| cpu.copy(&ours, y),
                ndarray: y.assign(&theirs),
            )
        });
    }
}

pub fn joins_and_picks(table: &Table) {
    table.row("concatenate along axis 0", &join::<0>);
    table.row("concatenate along axis 1", &join::<1>);
    table.row("gather rows", &gather::<0>);
    table.row("gather columns", &gather::<1>);
}

fn join<const AXIS: isize>(side: usize) -> Times {
    let (parts, axis) = ([1, 2].map(|seed| matrix::<f32>(side, seed)), Axis(AXIS as usize));
    let ours = parts.each_ref().map(view::<_, _, 2>);
    race!(Array2::zeros(if AXIS == 0 { [2 * side, side] } else { [side, 2 * side] }), 2, |y|
        method: concatenate(AXIS, &ours).write_to(y),
        backend: |cpu| cpu.concatenate(AXIS, &ours, y),
        ndarray: {
            y.slice_axis_mut(axis, Slice::from(..side)).assign(&parts[0]);
            y.slice_axis_mut(axis, Slice::from(side..)).assign(&parts[1]);
        },
    )
}

fn gather<const AXIS: isize>(side: usize) -> Times {
    let (a, picks) =
        (matrix::<f32>(side, 1), Array1::from_shape_fn(side, |at| (scatter(at, 1) % side) as i32));
    let ours = (view::<_, _, 2>(&a), view::<_, _, 1>(&picks));
    race!(matrix(side, 0), 2, |y|
        method: ours.0.gather(AXIS, &ours.1).write_to(y),
        backend: |cpu| cpu.gather(AXIS, &ours.0, &ours.1, y),
        ndarray: if AXIS == 0 {
            azip!((mut row in y.rows_mut(), &pick in &picks) row.assign(&a.row(pick as usize)));
        } else {
            azip!((to in y.rows_mut(), from in a.rows()) azip!((y in to, &pick in &picks) *y = from[pick as usize]));
        },
    )
}
