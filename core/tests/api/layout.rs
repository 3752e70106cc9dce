//! Index arithmetic.

use tensorlet::{Error, Layout};

const LIMIT: usize = isize::MAX as usize;

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T, Error>, words: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn a_new_layout_is_row_major() -> Result<(), Error> {
    let layout = Layout::new([2, 3, 4])?;
    assert_eq!((layout.strides(), layout.len(), layout.required_len()), ([12, 4, 1], 24, 24));
    assert_eq!(layout.offset_of([1, 2, 3]), Some(23));
    for outside in [[2, 0, 0], [0, 3, 0], [0, 0, usize::MAX]] {
        assert_eq!(layout.offset_of(outside), None);
    }
    Ok(())
}

#[test]
fn overflow_is_refused() -> Result<(), Error> {
    let words = "reaches past the address space";
    assert_eq!(Layout::new([LIMIT])?.required_len(), LIMIT);
    let half_word = 1 << (usize::BITS / 2);
    for dims in [[LIMIT + 1, 1, 1], [half_word, half_word, 1], [usize::MAX; 3], [0, LIMIT, 2]] {
        assert_refused(Layout::new(dims), words);
    }
    assert_eq!(Layout::strided([2], [1], LIMIT - 2)?.required_len(), LIMIT);
    for (dims, strides, offset) in [
        ([2, 1], [1, 1], LIMIT - 1),
        ([1, 1], [0, 0], usize::MAX),
        ([3, 1], [isize::MAX, 1], 0),
        ([2, 2], [isize::MAX, isize::MAX], 2),
        ([LIMIT, 2], [0, 0], 0),
    ] {
        assert_refused(Layout::strided(dims, strides, offset), words);
    }
    Ok(())
}

#[test]
fn negative_strides_stay_within_the_buffer() -> Result<(), Error> {
    let turned = Layout::strided([2, 3], [-3, -1], 5)?;
    assert_eq!([[0, 0], [0, 2], [1, 2]].map(|index| turned.offset_of(index)), [5, 3, 0].map(Some));
    assert_eq!(turned.required_len(), 6);
    for (strides, offset) in [([-3, -1], 4), ([-3, 1], 2), ([isize::MIN, 1], 9), ([1, isize::MIN], 9)] {
        assert_refused(Layout::strided([2, 3], strides, offset), "reach before the start");
    }
    Ok(())
}

#[test]
fn contiguity_ignores_axes_that_never_step() -> Result<(), Error> {
    for (dims, strides, contiguous) in [
        ([2, 3], [3, 1], true),
        ([1, 3], [-99, 1], true),
        ([3, 1], [1, 99], true),
        ([0, 3], [7, 7], true),
        ([2, 3], [4, 1], false),
        ([2, 3], [1, 2], false),
        ([2, 3], [3, -1], false),
        ([2, 3], [0, 1], false),
    ] {
        assert_eq!(Layout::strided(dims, strides, 2)?.is_contiguous(), contiguous, "{dims:?} {strides:?}");
    }
    Ok(())
}

#[test]
fn an_empty_layout_has_no_element_and_rank_zero_has_one() -> Result<(), Error> {
    let empty = Layout::strided([3, 0], [isize::MIN, isize::MAX], 7)?;
    assert_eq!((empty.is_empty(), empty.required_len(), empty.offset_of([0, 0])), (true, 0, None));
    assert_eq!(empty.reshape([0, 5, 2])?.len(), 0);
    assert_eq!(empty.split_at(0, 2)?.1.dims(), [1, 0]);

    let scalar = Layout::new([])?;
    assert_eq!((scalar.len(), scalar.required_len(), scalar.offset_of([])), (1, 1, Some(0)));
    assert_eq!(scalar.reshape([1, 1])?.reshape([])?, scalar);
    assert_refused(scalar.split_at(0, 0), "axis 0 is out of range, as there are 0");
    Ok(())
}

#[test]
fn the_halves_of_a_split_keep_their_places() -> Result<(), Error> {
    let whole = Layout::strided([3, 4], [-5, 1], 11)?;
    for axis in 0..2 {
        for at in 0..=whole.dims()[axis] {
            let (head, tail) = whole.split_at(axis as isize, at)?;
            assert_eq!(head.len() + tail.len(), whole.len());
            for index in (0..12_usize).map(|element| [element / 4, element % 4]) {
                let mut local = index;
                local[axis] = index[axis].checked_sub(at).unwrap_or(index[axis]);
                let half = if index[axis] < at { head } else { tail };
                assert_eq!(half.offset_of(local), whole.offset_of(index), "axis {axis} at {at}");
            }
        }
    }
    Ok(())
}

#[test]
fn views_that_cannot_be_are_refused() -> Result<(), Error> {
    let matrix = Layout::new([2, 3])?;
    assert_refused(matrix.reshape([7]), "reshape: the new shape has length 7 but must have 6");
    assert_refused(matrix.permute([1, 0])?.reshape([6]), "shape [3, 2] is not contiguous");
    assert_refused(matrix.permute([1, 1]), "permute: axis 1 is named twice");
    assert_refused(matrix.permute([0, 2]), "permute: axis 2 is out of range");
    assert_refused(matrix.split_at(2, 0), "split_at: axis 2 is out of range, as there are 2");
    assert_refused(matrix.split_at(1, 4), "split_at: the axis has length 3 but needs 4");
    Ok(())
}
