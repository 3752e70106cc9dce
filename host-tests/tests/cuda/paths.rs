//! Which kernel each layout gets, and the corners of the general ops that random cases seldom reach.

use std::ffi::c_void;

use tensorlet::op::{Compare, Extreme, Reduce};
use tensorlet::{Backend, Cast, Element, ErrorKind, Layout, Reference, View, ViewMut};
use tensorlet_cuda::{Cuda, DeviceTensor, DlPack, Error};

use crate::{kernels_of, orin};

fn upload<T: Element>(gpu: &Cuda, values: &[T]) -> DeviceTensor<T, 1> {
    gpu.to_device(&View::from(values)).unwrap()
}

/// Checks a copy of `layout` to row-major order, and names the kernels that made it.
fn copy_kernels<T: Element>(dims: [usize; 3], strides: [isize; 3], offset: usize) -> Vec<&'static str> {
    let layout = Layout::strided(dims, strides, offset).unwrap();
    let values: Vec<T> = (0..layout.required_len() as i64).map(|i| (i * 7 % 251).cast_to()).collect();
    let mut wanted = vec![T::ZERO; layout.len()];
    let mut output = ViewMut::from_mut_slice(&mut wanted, dims).unwrap();
    Reference.copy(&View::from_layout(&values, layout).unwrap(), &mut output).unwrap();

    let mut gpu = orin();
    let (input, mut output) = (upload(&gpu, &values), gpu.zeros::<T, 3>(dims).unwrap());
    let kernels =
        kernels_of(&mut gpu, |gpu| gpu.copy(&input.with_layout(layout).unwrap(), &mut output).unwrap());
    assert_eq!(gpu.to_vec(&output).unwrap(), wanted, "{layout:?}");
    kernels
}

#[test]
fn transposes_are_tiled_and_move_words_where_they_are_aligned() {
    let (dims, strides) = ([2, 132, 136], [132 * 136, 1, 132]);
    assert_eq!(copy_kernels::<u8>(dims, strides, 0), ["transpose_u8_in_words"]);
    assert_eq!(copy_kernels::<u8>(dims, strides, 2), ["transpose_u8"]);
    assert_eq!(copy_kernels::<i16>(dims, strides, 2), ["transpose_u16_in_words"]);
    assert_eq!(copy_kernels::<i16>(dims, strides, 1), ["transpose_u16"]);
    assert_eq!(copy_kernels::<f32>(dims, strides, 0), ["transpose_u32"]);
    assert_eq!(copy_kernels::<i64>(dims, strides, 0), ["transpose_u64"]);
}

#[test]
fn a_flipped_or_stepped_input_is_still_tiled() {
    assert_eq!(copy_kernels::<u8>([1, 36, 40], [0, 1, -36], 39 * 36), ["transpose_u8_in_words"]);
    assert_eq!(copy_kernels::<u8>([1, 36, 40], [0, -1, 36], 35), ["transpose_u8"]);
    assert_eq!(copy_kernels::<u8>([1, 36, 40], [0, 2, 72], 0), ["transpose_u8"]);
}

#[test]
fn pixels_of_a_word_are_transposed_whole() {
    assert_eq!(copy_kernels::<u8>([33, 35, 4], [4, 33 * 4, 1], 0), ["transpose_u32"]);
}

#[test]
fn long_rows_thin_planes_and_repeats_are_not_tiled() {
    assert_eq!(copy_kernels::<u8>([9, 10, 48], [48, 9 * 48, 1], 0), ["copy_packets"]);
    assert_eq!(copy_kernels::<u8>([3, 20, 24], [1, 72, 3], 0), ["copy"]);
    assert_eq!(copy_kernels::<u8>([1, 40, 40], [0, 1, 0], 0), ["copy"]);
}

/// The lengths take teams from one thread to a whole block, both along memory and across it.
#[test]
fn every_size_of_team_folds_each_element_once() {
    let mut gpu = orin();
    for len in (0..=13).map(|power| (1 << power) + 1) {
        let values: Vec<i32> = (0..3 * len as i32).map(|i| i * 7919 % 1009).collect();
        let input = upload(&gpu, &values);
        for strides in [[len as isize, 1], [1, 3]] {
            let layout = Layout::strided([3, len], strides, 0).unwrap();
            let line =
                |row| (0..len).map(|i| values[layout.offset_of([row, i]).unwrap()]).collect::<Vec<_>>();
            let lines = [0, 1, 2].map(line);
            let (input, mut output) = (input.with_layout(layout).unwrap(), gpu.zeros::<i32, 1>([3]).unwrap());

            gpu.reduce(Reduce::Sum, &[1], &input, &mut output).unwrap();
            let sums = lines.each_ref().map(|line| line.iter().sum::<i32>());
            assert_eq!(gpu.to_vec(&output).unwrap(), sums, "{layout:?}");

            gpu.find(Extreme::Max, &[1], &input, &mut output).unwrap();
            let firsts = lines.map(|line| (0..len).min_by_key(|&i| -line[i]).unwrap() as i32);
            assert_eq!(gpu.to_vec(&output).unwrap(), firsts, "{layout:?}");
        }
    }
}

#[test]
fn a_search_holds_the_two_zeros_equal() {
    let mut gpu = orin();
    let mut index = gpu.zeros::<i32, 1>([1]).unwrap();
    for (op, values) in [(Extreme::Max, [-1.0_f32, -0.0, 0.0]), (Extreme::Min, [1.0, 0.0, -0.0])] {
        gpu.find(op, &[0], &upload(&gpu, &values), &mut index).unwrap();
        assert_eq!(gpu.to_vec(&index).unwrap(), [1], "{op:?}");
    }
}

#[test]
fn of_many_bad_indices_the_first_in_row_major_order_is_reported() {
    let mut gpu = orin();
    let (values, mut output) =
        (gpu.zeros::<f32, 2>([20, 5]).unwrap(), gpu.zeros::<f32, 2>([20, 30]).unwrap());
    let indices: Vec<i32> = (0..600).map(|i| if i % 7 == 6 { i } else { 0 }).collect();
    let indices = upload(&gpu, &indices);
    let columns = indices.with_layout(Layout::column_major([20, 30]).unwrap()).unwrap();
    gpu.gather(1, &values, &columns, &mut output).unwrap();
    let kind = ErrorKind::OutOfRange { what: "index", index: 20, len: 5 };
    assert_eq!(gpu.sync(), Err(Error::Invalid(tensorlet::Error::new("gather", kind))));
}

#[test]
fn any_byte_but_zero_is_true() {
    let mut gpu = orin();
    let bytes = [0, 2, 255, 1, 128].repeat(7);
    let truths: Vec<bool> = bytes.iter().map(|&byte| byte != 0).collect();
    let ones: Vec<u8> = truths.iter().map(|&truth| truth.into()).collect();
    let exported = gpu.export_unversioned(upload::<u8>(&gpu, &bytes)).unwrap();
    // SAFETY: a DLPack tensor starts with its data's address. Importing it keeps that alive, and unwritten.
    let (_owner, mask) = unsafe {
        let data = exported.cast::<*const c_void>().read();
        let owner = gpu.import::<u8, 1>(DlPack::Unversioned(exported)).unwrap();
        (owner, gpu.borrow::<bool, 1>(data, [bytes.len()], [1]).unwrap())
    };
    let mut output = gpu.zeros::<u8, 1>([bytes.len()]).unwrap();

    gpu.cast(&mask, &mut output).unwrap();
    assert_eq!(gpu.to_vec(&output).unwrap(), ones);

    gpu.select(&mask, &upload(&gpu, &[0]), &upload(&gpu, &[1]), &mut output).unwrap();
    assert_eq!(gpu.to_vec(&output).unwrap(), ones.iter().map(|one| 1 - one).collect::<Vec<_>>());

    let mut equal = gpu.zeros::<bool, 1>([bytes.len()]).unwrap();
    gpu.compare(Compare::Eq, &mask, &upload(&gpu, &[true]), &mut equal).unwrap();
    assert_eq!(gpu.to_vec(&equal).unwrap(), truths);

    let mut first = gpu.zeros::<i32, 1>([1]).unwrap();
    gpu.find(Extreme::Max, &[0], &mask, &mut first).unwrap();
    assert_eq!(gpu.to_vec(&first).unwrap(), [1]);
}
