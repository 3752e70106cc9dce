//! Products of matrices and vectors.

use ndarray::Array1;
use ndarray::linalg::{general_mat_mul, general_mat_vec_mul};
use tensorlet::{Backend, Tensor};

use crate::race::Table;
use crate::{matrix, view};

const SCRATCH_BYTES: usize = 2 << 20;

pub fn matrices(table: &Table) {
    for (name, transposed) in [
        ("matmul", [false, false]),
        ("matmul, left transposed", [true, false]),
        ("matmul, right transposed", [false, true]),
    ] {
        table.row(name, &|side| {
            let factors = [1, 2].map(|seed| matrix::<f32>(side, seed));
            let [(ours_a, a), (ours_b, b)] = [0, 1].map(|index| {
                let (ours, theirs) = (view::<_, _, 2>(&factors[index]), factors[index].view());
                if transposed[index] { (ours.transpose(), theirs.reversed_axes()) } else { (ours, theirs) }
            });
            race!(matrix::<f32>(side, 0), 2, |y|
                method: ours_a.matmul(&ours_b).write_to(y),
                backend: |cpu| cpu.matmul(&ours_a, &ours_b, y),
                ndarray: general_mat_mul(1.0, &a, &b, 0.0, y),
            )
        });
    }
    table.row("matmul with scratch", &|side| {
        let (a, b, mut bytes) = (matrix::<f32>(side, 1), matrix(side, 2), vec![0; SCRATCH_BYTES + 3]);
        let skew = bytes.as_ptr().align_offset(4);
        let mut scratch = Tensor::from(&mut bytes[skew..]);
        let ours = (view::<_, _, 2>(&a), view::<_, _, 2>(&b));
        race!(matrix::<f32>(side, 0), 2, |y|
            backend: |cpu| cpu.matmul_with_scratch(&ours.0, &ours.1, y, &mut scratch),
            ndarray: general_mat_mul(1.0, &a, &b, 0.0, y),
        )
    });
}

pub fn vectors(table: &Table) {
    for (name, is_transposed) in [("matrix by vector", false), ("transposed matrix by vector", true)] {
        table.row(name, &|side| {
            let (a, x) = (matrix::<f32>(side, 1), matrix(side, 2).row(0).to_owned());
            let (ours, ours_x) = (view::<_, _, 2>(&a), view::<_, _, 1>(&x));
            let (ours, a) = if is_transposed { (ours.transpose(), a.t()) } else { (ours, a.view()) };
            race!(Array1::<f32>::zeros(side), 1, |y|
                method: ours.matmul(&ours_x).write_to(y),
                backend: |cpu| cpu.matmul(&ours, &ours_x, y),
                ndarray: general_mat_vec_mul(1.0, &a, &x, 0.0, y),
            )
        });
    }
}

pub fn arrays(table: &Table) {
    table.row("dot of arrays", &|side| {
        let a = matrix::<f32>(side, 1);
        let ours = tensorlet::Array2::<f32, 4, 4>::from_fn(|index| a[index]);
        race!(matrix(side, 0), 2, |y|
            method: y.assign(&ours.dot(&ours)),
            ndarray: general_mat_mul(1.0, &a, &a, 0.0, y),
        )
    });
}
