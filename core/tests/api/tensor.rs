//! Tensors over a caller's buffers.

use std::collections::HashSet;

use tensorlet::{Arena, Error, ErrorKind, Layout, Tensor};

#[test]
fn a_buffer_must_hold_its_layout() -> Result<(), Error> {
    let mut buffer = [0_i8; 6];
    for dims in [[2, 2], [2, 4], [0, 6]] {
        assert!(matches!(Tensor::from_slice(&buffer, dims).unwrap_err().kind(), ErrorKind::Count { .. }));
        assert!(Tensor::from_mut_slice(&mut buffer, dims).is_err());
    }
    let padded = Layout::strided([2, 3], [4, 1], 0)?;
    let message = "tensor: the buffer has length 6 but needs 7";
    assert_eq!(Tensor::from_layout(&buffer, padded).unwrap_err().to_string(), message);
    assert_eq!(Tensor::from_mut_layout(&mut buffer, padded).unwrap_err().to_string(), message);
    Ok(())
}

#[test]
fn only_a_contiguous_tensor_is_a_slice() -> Result<(), Error> {
    let mut buffer = [0, 1, 2, 3, 4, 5];
    let mut upside_down = Tensor::from_mut_layout(&mut buffer, Layout::strided([2, 3], [-3, 1], 3)?)?;
    assert_eq!([[0, 0], [1, 2], [2, 0]].map(|index| upside_down.get(index)), [Some(&3), Some(&2), None]);
    assert_eq!(upside_down.as_slice(), None);
    assert_eq!(upside_down.as_mut_slice(), None);
    let (top, bottom) = upside_down.split_at(0, 1)?;
    assert_eq!((top.as_slice(), bottom.as_slice()), (Some(&[3, 4, 5][..]), Some(&[0, 1, 2][..])));
    Ok(())
}

#[test]
fn no_mutable_tensor_has_two_indices_for_one_element() -> Result<(), Error> {
    let (mut buffer, mut accepted) = ([0_u8; 128], 0);
    for dims in [[2, 3, 2], [1, 3, 3], [2, 1, 4]] {
        for code in 0..13 * 13 * 13 {
            let strides = [code / 169, code / 13 % 13, code % 13].map(|stride| stride - 6);
            let layout = Layout::strided(dims, strides, 64)?;
            let index = |element: usize| {
                [element / dims[2] / dims[1], element / dims[2] % dims[1], element % dims[2]]
            };
            let offsets: HashSet<_> =
                (0..layout.len()).map(|element| layout.offset_of(index(element))).collect();
            Tensor::from_layout(&buffer, layout)?;
            match Tensor::from_mut_layout(&mut buffer, layout) {
                Ok(_) => {
                    assert_eq!(offsets.len(), layout.len(), "{layout:?} aliases");
                    accepted += 1;
                }
                Err(error) => assert!(matches!(error.kind(), ErrorKind::Aliased { .. }), "{error}"),
            }
        }
    }
    assert!(accepted > 1000, "only {accepted} layouts were accepted");
    Ok(())
}

#[test]
fn column_halves_can_be_written_in_turn() -> Result<(), Error> {
    let mut buffer = [0; 6];
    let (mut left, mut right) = Tensor::from_mut_slice(&mut buffer, [2, 3])?.split_at(1, 1)?;
    for row in 0..2 {
        let (a, b) = (left.get_mut([row, 0]).unwrap(), right.get_mut([row, 1]).unwrap());
        (*a, *b) = (1, 2);
    }
    assert_eq!(left.get_mut([0, 1]), None);
    assert_eq!(right.as_mut_slice(), None);
    assert_eq!(buffer, [1, 0, 2, 1, 0, 2]);
    Ok(())
}

#[test]
fn empty_and_rank_zero_tensors_work() -> Result<(), Error> {
    let mut empty = Tensor::from_mut_layout(&mut [0_f32; 0], Layout::strided([0, 3], [0, 0], 1000)?)?;
    assert_eq!(empty.get([0, 0]), None);
    assert_eq!(empty.as_mut_slice(), Some(&mut [][..]));

    let scalar = Tensor::from_slice(&[7_i32], [])?;
    assert_eq!((scalar.len(), scalar.get([]), scalar.as_slice()), (1, Some(&7), Some(&[7][..])));
    Ok(())
}

#[test]
fn reinterpreting_checks_length_alignment_and_gaps() -> Result<(), Error> {
    let mut arena = Arena::<16>::new();
    *arena.view_mut().split_at(0, 4)?.1.reinterpret::<i32, 1>([3])?.get_mut([1]).unwrap() = 0x0102_0304;
    assert_eq!(arena.as_bytes()[8..12], 0x0102_0304_i32.to_ne_bytes());

    let from = |start| Ok::<_, Error>(arena.view().split_at(0, start)?.1);
    assert_eq!(from(1)?.reinterpret::<i8, 2>([3, 5])?.dims(), [3, 5]);
    let alternate = Tensor::from_layout(arena.as_bytes(), Layout::strided([8], [2], 0)?)?;
    for (bytes, len, message) in [
        (from(1)?, 1, "the buffer is not aligned to 4 bytes".to_owned()),
        (from(2)?, 1, "the buffer is not aligned to 4 bytes".to_owned()),
        (from(4)?, 4, "the buffer has length 12 but needs 16".to_owned()),
        (from(0)?, usize::MAX / 4 + 1, format!("the buffer has length 16 but needs {}", usize::MAX)),
        (alternate, 1, "the tensor of shape [8] is not contiguous".to_owned()),
    ] {
        let refusal = bytes.reinterpret::<f32, 1>([len]).unwrap_err();
        assert_eq!(refusal.to_string(), format!("reinterpret: {message}"));
    }
    Ok(())
}

#[test]
fn a_view_of_longer_life_stands_in_for_a_shorter_one() {
    static WEIGHTS: tensorlet::Array1<i8, 2> = tensorlet::Array::new([1, 2]);
    let (constant, local): (tensorlet::View<'static, i8, 1>, _) = (WEIGHTS.view(), WEIGHTS + 2);
    assert_eq!([constant, local.view()].map(|view| view.sum()), [3, 7]);
}

#[test]
fn debug_shows_the_elements_that_the_host_can_read() -> Result<(), Error> {
    let array = &tensorlet::Array::new([[1_i8, 2]]) * 2;
    assert_eq!(format!("{array:?}"), "int8[1, 2], strides [2, 1]:\n[[2 4]]");
    assert_eq!(format!("{:?}", tensorlet::MetaTensor::<f32, 1>::meta([3])?), "float32[3], strides [1]");
    Ok(())
}
