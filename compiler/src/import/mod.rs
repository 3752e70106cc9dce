//! The readers of model files, one folder for each format.

pub(crate) mod tflite;
