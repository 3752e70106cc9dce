//! Tells what a file is, when it is not a TFLite model, and what to do about it.

/// No more of a file is looked at.
pub(super) const TELLING_BYTES: usize = 4096;

/// Why `file` is no model, unless it has TFLite's identifier.
pub(super) fn diagnosis(file: &[u8]) -> Option<&'static str> {
    let head = &file[..file.len().min(TELLING_BYTES)];
    let mentions = |text: &[u8]| head.windows(text.len()).any(|window| window.eq_ignore_ascii_case(text));
    Some(match file {
        [_, _, _, _, b'T', b'F', b'L', b'3', ..] => return None,
        [] => "the file is empty",
        _ if file.starts_with(b"version ") && mentions(b"git-lfs") => {
            "it is a Git LFS pointer; fetch the model itself with `git lfs pull`"
        }
        [0x89, b'H', b'D', b'F', ..] => {
            "it is an HDF5 file, as Keras saves; convert it with tf.lite.TFLiteConverter.from_keras_model"
        }
        [b'P', b'K', 3, 4, ..] if mentions(b"keras_version") => {
            "it is a Keras archive; convert it with tf.lite.TFLiteConverter.from_keras_model"
        }
        [b'P', b'K', 3, 4, ..] if mentions(b"data.pkl") => {
            "it is a PyTorch archive; convert it to TFLite first"
        }
        [b'P', b'K', 3, 4, ..] => {
            "it is a zip archive; unzip the .tflite file in it, or convert it with tf.lite.TFLiteConverter if Keras saved it"
        }
        [0x1f, 0x8b, ..] => "it is compressed with gzip; unpack the .tflite file first",
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => "it is a NumPy array",
        // Both are protocol buffers that start with a version in field 1. ONNX's has been 3 or more since 2017.
        [0x08, 1, 0x12, ..] => {
            "it looks like a TensorFlow SavedModel; convert it with tf.lite.TFLiteConverter.from_saved_model"
        }
        [0x08, 3..=0x7f, 0x12 | 0x1a | 0x22 | 0x28 | 0x32 | 0x3a | 0x42, ..] => {
            "it looks like an ONNX model, which cannot be imported; convert it to TFLite first"
        }
        _ if mentions(b"<html") => "it is a web page; download the raw file instead",
        _ if mentions(b"0x54, 0x46, 0x4c, 0x33") => {
            "it is a model as a C array; give the .tflite file it was made from"
        }
        _ => "the file lacks the TFL3 identifier; make one with tf.lite.TFLiteConverter",
    })
}
