//! Turns a file of weights into `static` tensors, for networks written by hand.

mod names;
#[cfg(feature = "npy")]
mod npy;
#[cfg(feature = "safetensors")]
mod safetensors;
mod source;
#[cfg(all(test, feature = "npy", feature = "safetensors"))]
mod tests;

use std::env;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use tensorlet::{DType, MAX_RANK};

use crate::Error;
use crate::build_script::claim;
use crate::error::Cause;
use crate::escape;

/// Where `include_weights!` looks, within `OUT_DIR`. Models lie outside it, so the two may share a name.
const FOLDER: &str = "tensorlet-weights";
/// The Rust for a file is four times its size, and rustc holds all of that.
const MAX_FILE_BYTES: u64 = 128 << 20;

/// Makes a typed `static` of each tensor in `NAME.safetensors` or `NAME.npy`, for
/// `tensorlet::include_weights!("NAME")`.
///
/// Call it from `build.rs`. Each kind of file needs this crate's feature of that name: `safetensors` or `npy`.
///
/// ```no_run
/// fn main() -> Result<(), tensorlet_compiler::Error> {
///     tensorlet_compiler::build_weights("weights/classifier.safetensors")
/// }
/// ```
///
/// # Errors
/// If the file cannot be read or is larger than 128 MiB, if a tensor's type or rank is not one of the core's,
/// if it is called from anywhere else, or if two files have one `NAME`.
pub fn build_weights(file: impl AsRef<Path>) -> Result<(), Error> {
    let path = file.as_ref();
    let usage = |message: &str| Error::from(Cause::Usage(message.to_owned())).in_file(path);
    let outputs = env::var_os("OUT_DIR")
        .ok_or_else(|| usage("`tensorlet_compiler::build_weights` works only in a build script"))?;
    println!("cargo::rerun-if-changed={}", path.display());
    write(path, &PathBuf::from(outputs))
}

fn write(path: &Path, outputs: &Path) -> Result<(), Error> {
    let usage = |message: String| Error::from(Cause::Usage(message)).in_file(path);
    let io = |error, path: &Path| Error::from(Cause::Io(error)).in_file(path);
    let name = path.file_stem().and_then(|name| name.to_str());
    let name = name.ok_or_else(|| usage("the weights need a file name in UTF-8".into()))?;
    let source =
        translate(name, &read_within_limit(path).map_err(|error| io(error, path))?).map_err(usage)?;

    let generated = format!("{FOLDER}/{name}.rs");
    if let Some(other) = claim(&generated, path) {
        return Err(usage(format!("{} has the same file name; rename one of them", escape::path(&other))));
    }
    let generated = outputs.join(generated);
    fs::create_dir_all(outputs.join(FOLDER))
        .and_then(|()| fs::write(&generated, source))
        .map_err(|error| io(error, &generated))
}

fn read_within_limit(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        return Err(io::Error::other(format!(
            "it is larger than the limit of {limit} MiB for a file of weights"
        )));
    }
    Ok(bytes)
}

/// A tensor of a file, in row-major order and little-endian.
struct Stored {
    name: String,
    /// The file's own name for a type that the core lacks, if it is one.
    dtype: Result<DType, String>,
    shape: Vec<usize>,
    bytes: Vec<u8>,
}

impl Stored {
    /// Its type in Rust, or why it has none.
    fn rust_type(&self) -> Result<String, String> {
        let Self { name, dtype, shape, bytes } = self;
        let dtype = dtype.as_ref().map_err(|dtype| {
            format!("{name:?} holds {dtype}, which a tensor cannot; convert it before you save it")
        })?;
        if shape.len() > MAX_RANK {
            return Err(format!("{name:?} has {} axes, but the most is {MAX_RANK}", shape.len()));
        }
        if *dtype == DType::Bool && bytes.iter().any(|&byte| byte > 1) {
            return Err(format!("{name:?} holds a bool that is neither 0 nor 1"));
        }
        Ok(source::array_type(*dtype, shape))
    }
}

/// The Rust for the file of this `name`, or a message.
fn translate(name: &str, file: &[u8]) -> Result<String, String> {
    let mut tensors = read(name, file)?;
    if tensors.is_empty() {
        return Err("it holds no tensors".into());
    }
    tensors.sort_by(|a, b| a.name.cmp(&b.name));

    let identifiers = names::identifiers(tensors.iter().map(|tensor| &tensor.name[..]));
    let (mut items, mut reasons) = (Vec::new(), Vec::new());
    for (tensor, identifier) in tensors.iter().zip(identifiers) {
        match tensor.rust_type() {
            Ok(rust_type) => items.push(source::item(&identifier, &rust_type, tensor)),
            Err(reason) => reasons.push(format!("\n  - {reason}")),
        }
    }
    if reasons.is_empty() {
        Ok(items.join("\n"))
    } else {
        Err(format!("these tensors cannot be used:{}", reasons.concat()))
    }
}

/// Goes by what the file holds, since its extension may be anything.
#[cfg_attr(not(feature = "npy"), expect(unused_variables, reason = "only a .npy file lacks names"))]
fn read(name: &str, file: &[u8]) -> Result<Vec<Stored>, String> {
    match file {
        #[cfg(feature = "npy")]
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Ok(vec![npy::read(name, file)?]),
        #[cfg(not(feature = "npy"))]
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => {
            Err("turn on the feature `npy` of tensorlet-compiler".into())
        }
        // A header's length, which is far below 4 GB, and then its JSON.
        #[cfg(feature = "safetensors")]
        [_, _, _, _, 0, 0, 0, 0, b'{', ..] => safetensors::read(file),
        #[cfg(not(feature = "safetensors"))]
        [_, _, _, _, 0, 0, 0, 0, b'{', ..] => {
            Err("turn on the feature `safetensors` of tensorlet-compiler".into())
        }
        _ => Err(format!("not a .safetensors or .npy file: {}", guess(file))),
    }
}

fn guess(file: &[u8]) -> &'static str {
    match file {
        [] => "it is empty",
        [b'P', b'K', 3, 4, ..] => {
            "it is a zip archive, such as .npz, .pt or .keras; save the tensors with safetensors or numpy.save"
        }
        [_, _, _, _, b'T', b'F', b'L', b'3', ..] => {
            "it is a TFLite model, which `tensorlet_compiler::build` takes"
        }
        _ if file.starts_with(b"version https://git-lfs") => "it is a Git LFS pointer; run `git lfs pull`",
        _ => "save the tensors with safetensors or numpy.save",
    }
}
