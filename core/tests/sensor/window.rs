use std::sync::Mutex;
use std::thread;

use tensorlet::codegen::{ModelMemory, Port};
use tensorlet::sensor::Window;
use tensorlet::{Arena, Array, Array2, Element, Input, Quantization};

/// What `fill` leaves in a model's input, whose codes are halves from a zero point of 10, and its count.
fn filled<T: Element, const N: usize, const COLUMNS: usize>(
    fill: impl FnOnce(Input<'_, T, N, COLUMNS>) -> usize,
) -> ([T; N], usize) {
    let mut arena = Arena::<64>::new();
    let mut memory = ModelMemory::<64>::new(&mut arena);
    let port = Port::new(0, Quantization::new(0.5, 10)).unwrap();
    let lost = fill(memory.input(port));
    (*memory.input::<T, N, N>(port), lost)
}

fn slides_like_slice_windows<const LEN: usize, const HOP: usize>() {
    let stream: Vec<_> = (0..50).map(|time| [time, -time]).collect();
    let mut window = Window::<i32, LEN, 2, HOP>::new();
    let mut spans = Vec::new();
    for &frame in &stream {
        let is_last_needed = window.frames_until_due() == 1;
        window.push(frame);
        let span = window.take();
        assert_eq!(span.map(|span| span.late_by()), is_last_needed.then_some(0));
        spans.extend(span.map(|span| span.frames().collect::<Vec<_>>()));
    }
    assert_eq!(spans, stream.windows(LEN).step_by(HOP).collect::<Vec<_>>());
}

#[test]
fn a_hop_may_be_below_at_or_above_the_length() {
    slides_like_slice_windows::<1, 1>();
    slides_like_slice_windows::<7, 1>();
    slides_like_slice_windows::<7, 3>();
    slides_like_slice_windows::<8, 8>();
    slides_like_slice_windows::<4, 9>();
}

#[test]
fn a_late_reader_gets_the_latest_frames_once() {
    let mut window = Window::<u8, 3, 1, 2>::new();
    window.extend((1..=10).map(|sample| [sample]));
    let span = window.take().unwrap();
    assert_eq!((span.frames().flatten().collect(), span.late_by()), (vec![8, 9, 10], 7));
    assert!(window.take().is_none());
    assert_eq!(window.frames_until_due(), 2);
}

#[test]
fn no_span_reaches_across_a_clear() {
    let mut window = Window::<u8, 3, 1, 1>::new();
    window.extend([[1], [2], [3], [4]]);
    assert!(window.take().is_some());
    window.push([5]);
    window.clear();
    window.extend([[20], [21]]);
    assert!(window.take().is_none());
    window.push([22]);
    assert!(window.take().unwrap().frames().eq([[20], [21], [22]]));
}

#[test]
fn a_span_fills_a_models_input_oldest_first() {
    let mut window = Window::<f32, 3, 2, 1>::new();
    window.extend([[9.0, 9.0], [0.25, -0.25], [1000.0, -1000.0], [f32::NAN, 3.0]]);
    let span = window.take().unwrap();
    assert_eq!(filled::<i8, 6, 2>(|input| span.quantize_into(input)), ([11, 9, 127, -128, 10, 16], 3));
    assert_eq!(filled::<i16, 6, 2>(|input| span.quantize_into(input)), ([11, 9, 2010, -1990, 10, 16], 1));
}

#[test]
fn a_span_takes_the_order_that_the_input_shows_or_that_is_stated() {
    let mut window = Window::<f32, 3, 2, 1>::new();
    window.extend([[9.0, 9.0], [1.0, -1.0], [2.0, -2.0], [3.0, -3.0]]);
    let span = window.take().unwrap();
    let (by_frame, by_channel) = (([12, 8, 14, 6, 16, 4], 0), ([12, 14, 16, 8, 6, 4], 0));
    assert_eq!(filled::<i8, 6, 2>(|input| span.quantize_into(input)), by_frame);
    assert_eq!(filled::<i8, 6, 3>(|input| span.quantize_into(input)), by_channel);
    assert_eq!(filled::<i8, 6, 6>(|input| span.channels_last().quantize_into(input)), by_frame);
    assert_eq!(filled::<i8, 6, 6>(|input| span.channels_first().quantize_into(input)), by_channel);
}

#[test]
fn only_what_a_type_cannot_hold_counts_as_lost() {
    let reals = [58.7, 58.75, -69.2, -69.25, f32::INFINITY, f32::NAN];
    assert_eq!(
        filled::<i8, 6, 6>(|mut input| input.quantize_from(&reals)),
        ([127, 127, -128, -128, 127, 10], 4)
    );
}

#[test]
fn raw_samples_are_scaled_on_the_way_or_copied() {
    let mut window = Window::<i16, 2, 2, 1>::new();
    window.extend([[0, 0], [100, 1], [-300, 2]]);
    let span = window.take().unwrap().channels_last();
    let reals = |[a, b]: [i16; 2]| [f32::from(a) / 100.0, f32::from(b) - 1.0];
    assert_eq!(filled::<u8, 4, 2>(|input| span.quantize_with(input, reals)), ([12, 10, 4, 12], 0));
    let copied = filled::<i16, 4, 2>(|input| {
        span.copy_into(input);
        0
    });
    assert_eq!(copied.0, [100, 1, -300, 2]);
}

#[test]
fn a_span_goes_into_a_tensor_of_its_shape_only() {
    let mut window = Window::<i8, 3, 2, 1>::new();
    window.extend([[0, 0], [1, 2], [3, 4], [5, 6]]);
    let span = window.take().unwrap();
    let mut by_channel = Array2::<i8, 2, 3>::zeros();
    let refusal = span.write_to(&mut by_channel).unwrap_err();
    assert_eq!(refusal.to_string(), "window: output has shape [2, 3] but must have [3, 2]");
    assert_eq!(by_channel.elements(), [0; 6]);

    span.write_to(&mut by_channel.view_mut().transpose_mut()).unwrap();
    assert_eq!(by_channel, Array::new([[1, 3, 5], [2, 4, 6]]));
}

#[test]
fn a_static_window_is_filled_from_another_context() {
    static WINDOW: Mutex<Window<u8, 2, 1, 1>> = Mutex::new(Window::new());
    thread::spawn(|| WINDOW.lock().unwrap().extend([[1], [2], [3]])).join().unwrap();
    assert!(WINDOW.lock().unwrap().take().unwrap().frames().eq([[2], [3]]));
}
