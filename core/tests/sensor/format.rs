use tensorlet::sensor::{Encoding, Format};
use tensorlet::{Array, Array2};

fn decoded<const CHANNELS: usize>(format: Format<CHANNELS>, bytes: &[u8]) -> Vec<[f32; CHANNELS]> {
    format.decode(bytes).unwrap().collect()
}

#[test]
fn every_encoding_has_its_width_sign_and_byte_order() {
    let cases: [(_, &[u8], i32); 12] = [
        (Encoding::I8, &[0x81], -0x7F),
        (Encoding::U8, &[0x81], 0x81),
        (Encoding::I16Le, &[0x02, 0x81], -0x7EFE),
        (Encoding::I16Be, &[0x81, 0x02], -0x7EFE),
        (Encoding::U16Le, &[0x02, 0x81], 0x8102),
        (Encoding::U16Be, &[0x81, 0x02], 0x8102),
        (Encoding::I24Le, &[0x03, 0x02, 0x81], -0x7E_FDFD),
        (Encoding::I24Be, &[0x81, 0x02, 0x03], -0x7E_FDFD),
        (Encoding::U24Le, &[0x03, 0x02, 0x81], 0x81_0203),
        (Encoding::U24Be, &[0x81, 0x02, 0x03], 0x81_0203),
        (Encoding::I32Le, &[0x04, 0x03, 0x82, 0xFF], -0x7D_FCFC),
        (Encoding::I32Be, &[0xFF, 0x82, 0x03, 0x04], -0x7D_FCFC),
    ];
    for (encoding, sample, value) in cases {
        let zero = vec![0; sample.len()];
        let bytes = [sample, &zero, &zero, sample].concat();
        assert_eq!(
            decoded(Format::new(encoding), &bytes),
            [[value as f32, 0.0], [0.0, value as f32]],
            "{encoding:?}"
        );
    }
}

#[test]
fn channels_are_picked_and_each_has_its_scale_and_zero() {
    let format = Format::new(Encoding::U8).positions(4, [3, 1]).scales([0.5, -2.0]).zeros([128, 1]);
    assert_eq!(decoded(format, &[9, 4, 9, 130, 9, 0, 9, 0]), [[1.0, -6.0], [-64.0, 2.0]]);
}

#[test]
fn a_bit_field_leaves_out_tags_and_padding() {
    let tagged = [0x3800_u16, 0x47FF, 0xBFFF].map(u16::to_le_bytes).concat();
    assert_eq!(decoded(Format::new(Encoding::I16Le).bits(0..14), &tagged), [[-2048.0, 2047.0, -1.0]]);
    assert_eq!(decoded(Format::new(Encoding::U16Le).bits(0..12), &tagged), [[2048.0, 2047.0, 4095.0]]);
    assert_eq!(decoded(Format::new(Encoding::I24Be).bits(4..24), &[0xFF, 0xFF, 0xE3]), [[-2.0]]);

    let in_one_word = Format::new(Encoding::I32Be).positions(4, [0; 3]).bit_fields([22..32, 10..20, 0..10]);
    assert_eq!(
        decoded(in_one_word, &u32::to_be_bytes(0x200 << 22 | 3 << 20 | 5 << 10 | 0x3FF)),
        [[-512.0, 5.0, -1.0]]
    );
}

#[test]
fn a_bit_field_must_be_within_its_word() {
    for (low, high) in [(0, 17), (3, 3), (9, 2), (0, u32::MAX)] {
        let refusal = Format::<1>::new(Encoding::I16Le).bits(low..high).decode(&[]).unwrap_err();
        assert!(refusal.to_string().contains(&format!("the end of a bit field is {high}")), "{refusal}");
    }
}

#[test]
fn a_far_zero_saturates() {
    let format = Format::new(Encoding::I32Be).zeros([1]);
    assert_eq!(decoded(format, &i32::MIN.to_be_bytes()), [[i32::MIN as f32]]);
}

#[test]
fn bytes_that_do_not_fit_the_format_are_refused() {
    let format = Format::<2>::new(Encoding::I16Le);
    let refusal = |format: Format<2>, bytes| format.decode(bytes).unwrap_err().to_string();
    assert_eq!(refusal(format, &[0; 6]), "decode: the count of bytes is 6 but must be whole frames");
    assert_eq!(refusal(format.positions(4, [3, 0]), &[0; 4]), "decode: a frame has length 4 but needs 5");
    assert_eq!(refusal(format.positions(0, [0, 0]), &[]), "decode: a frame has length 0 but needs 2");
    assert!(format.positions(4, [0, usize::MAX]).decode(&[]).is_err());
}

#[test]
fn frames_go_into_a_tensor_of_their_shape_only() {
    let frames = Format::<2>::new(Encoding::U8).decode(&[1, 2, 3, 4, 5, 6]).unwrap();
    let mut by_channel = Array2::<f32, 2, 3>::zeros();
    let refusal = frames.write_to(&mut by_channel).unwrap_err();
    assert_eq!(refusal.to_string(), "decode: output has shape [2, 3] but must have [3, 2]");
    assert_eq!(by_channel.elements(), [0.0; 6]);

    frames.write_to(&mut by_channel.view_mut().transpose_mut()).unwrap();
    assert_eq!(by_channel, Array::new([[1.0, 3.0, 5.0], [2.0, 4.0, 6.0]]));
}
