//! Ops that treat each element alike.

use ndarray::{Array2, Axis, Zip, azip};
use tensorlet::op::{Binary, Compare, Math, Unary};
use tensorlet::{Backend, Number};

use crate::race::{Table, Times};
use crate::{matrix, view};

pub fn arithmetic(table: &Table) {
    table.row("add", &|side| add(side, |a: f32, b| a + b));
    table.row("add i32", &|side| add(side, i32::wrapping_add));
    table.row("add u8", &|side| add(side, u8::wrapping_add));
    table.row("add in place", &|side| {
        let b = matrix::<f32>(side, 2);
        let ours = view::<_, _, 2>(&b);
        race!(matrix(side, 1), 2, |y|
            method: y.add_in_place(&ours),
            backend: |cpu| cpu.binary_in_place(Binary::Add, y, &ours),
            ndarray: *y += &b,
        )
    });
    table.row("add a row", &|side| {
        let (a, row) = (matrix::<f32>(side, 1), matrix(side, 2).row(0).to_owned());
        let ours = (view::<_, _, 2>(&a), view::<_, _, 1>(&row));
        race!(matrix(side, 0), 2, |y|
            method: ours.0.add(&ours.1).write_to(y),
            backend: |cpu| cpu.binary(Binary::Add, &ours.0, &ours.1, y),
            ndarray: Zip::from(y).and(&a).and_broadcast(&row).for_each(|y, a, b| *y = a + b),
        )
    });
    for (name, is_column) in [("add a column", true), ("add a transposed matrix", false)] {
        table.row(name, &|side| {
            let (a, b) = (matrix::<f32>(side, 1), matrix::<f32>(side, 2));
            let b = if is_column { b.row(0).insert_axis(Axis(0)).to_owned() } else { b };
            let (ours, b) = ((view::<_, _, 2>(&a), view::<_, _, 2>(&b).transpose()), b.t());
            race!(matrix(side, 0), 2, |y|
                method: ours.0.add(&ours.1).write_to(y),
                backend: |cpu| cpu.binary(Binary::Add, &ours.0, &ours.1, y),
                ndarray: Zip::from(y).and(&a).and_broadcast(&b).for_each(|y, a, b| *y = a + b),
            )
        });
    }
    table.row("multiply by a number", &|side| {
        let (a, factor) = (matrix::<f32>(side, 1), side as f32);
        let ours = view::<_, _, 2>(&a);
        race!(matrix(side, 0), 2, |y|
            method: ours.mul(factor).write_to(y),
            backend: |cpu| cpu.binary(Binary::Mul, &ours, &tensorlet::Array::new(factor), y),
            ndarray: azip!((y in y, a in &a) *y = a * factor),
        )
    });
}

fn add<T: Number>(side: usize, add: impl Fn(T, T) -> T) -> Times {
    let (a, b) = (matrix::<T>(side, 1), matrix::<T>(side, 2));
    let ours = (view::<_, _, 2>(&a), view::<_, _, 2>(&b));
    race!(matrix(side, 0), 2, |y|
        method: ours.0.add(&ours.1).write_to(y),
        backend: |cpu| cpu.binary(Binary::Add, &ours.0, &ours.1, y),
        ndarray: azip!((y in y, &a in &a, &b in &b) *y = add(a, b)),
    )
}

pub fn functions(table: &Table) {
    macro_rules! row {
        ($name:literal, $method:ident($op:expr), $function:expr) => {
            table.row($name, &|side| {
                let a = matrix::<f32>(side, 1) * 0.37;
                let ours = view::<_, _, 2>(&a);
                race!(matrix(side, 0), 2, |y|
                    method: ours.$method($op).write_to(y),
                    backend: |cpu| cpu.$method($op, &ours, y),
                    ndarray: azip!((y in y, &a in &a) *y = $function(a)),
                )
            });
        };
    }
    row!("relu", unary(Unary::Relu), |x: f32| x.max(0.0));
    row!("floor", math(Math::Floor), f32::floor);
    row!("sqrt", math(Math::Sqrt), f32::sqrt);
    row!("exp", math(Math::Exp), f32::exp);
    row!("ln", math(Math::Ln), f32::ln);
    row!("tanh", math(Math::Tanh), f32::tanh);
    row!("sin", math(Math::Sin), f32::sin);
    table.row("a closure", &|side| {
        let (a, function) = (matrix::<f32>(side, 1), |x: f32| 2.0 * x + 1.0);
        let ours = view::<_, _, 2>(&a);
        race!(matrix(side, 0), 2, |y|
            method: ours.map(function).write_to(y),
            ndarray: azip!((y in y, &a in &a) *y = function(a)),
        )
    });
}

pub fn conditions_and_casts(table: &Table) {
    table.row("compare", &|side| {
        let (a, b) = (matrix::<f32>(side, 1), matrix::<f32>(side, 2));
        let ours = (view::<_, _, 2>(&a), view::<_, _, 2>(&b));
        race!(Array2::default([side; 2]), 2, |y|
            method: ours.0.compare(Compare::Lt, &ours.1).write_to(y),
            backend: |cpu| cpu.compare(Compare::Lt, &ours.0, &ours.1, y),
            ndarray: azip!((y in y, a in &a, b in &b) *y = a < b),
        )
    });
    table.row("select", &|side| {
        let (a, b) = (matrix::<f32>(side, 1), matrix::<f32>(side, 2));
        let mask = matrix::<i32>(side, 3).mapv(|value| value > 8);
        let ours = (view::<_, _, 2>(&mask), view::<_, _, 2>(&a), view::<_, _, 2>(&b));
        race!(matrix(side, 0), 2, |y|
            method: ours.0.select(&ours.1, &ours.2).write_to(y),
            backend: |cpu| cpu.select(&ours.0, &ours.1, &ours.2, y),
            ndarray: azip!((y in y, &mask in &mask, &a in &a, &b in &b) *y = if mask { a } else { b }),
        )
    });
    macro_rules! row {
        ($name:literal, $from:ty => $to:ty) => {
            table.row($name, &|side| {
                let a = matrix::<$from>(side, 1);
                let ours = view::<_, _, 2>(&a);
                race!(matrix::<$to>(side, 0), 2, |y|
                    method: ours.cast().write_to(y),
                    backend: |cpu| cpu.cast(&ours, y),
                    ndarray: azip!((y in y, &a in &a) *y = a as $to),
                )
            });
        };
    }
    row!("cast i16 to f32", i16 => f32);
    row!("cast f32 to u8", f32 => u8);
}
