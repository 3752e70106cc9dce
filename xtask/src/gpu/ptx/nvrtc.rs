//! NVIDIA's run-time compiler, in the release whose PTX even JetPack 5's driver takes.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::PathBuf;
use std::{env, ptr};

use anyhow::{Context, Result, ensure};
use libloading::Library;

use super::module::Sources;
use crate::setup;

/// Names a folder that has the libraries, to save the download.
const FOLDER_VARIABLE: &str = "TENSORLET_NVRTC";
/// Every NVRTC from 11.2 to 11.8 has the same file name, and each writes other PTX.
const RELEASE: &str = "V11.3.109";

type Program = *mut c_void;
type Text = *const c_char;
type Create = unsafe extern "C" fn(*mut Program, Text, Text, c_int, *const Text, *const Text) -> c_int;
type Compile = unsafe extern "C" fn(Program, c_int, *const Text) -> c_int;
type GetSize = unsafe extern "C" fn(Program, *mut usize) -> c_int;
type GetText = unsafe extern "C" fn(Program, *mut u8) -> c_int;
type Destroy = unsafe extern "C" fn(*mut Program) -> c_int;

pub struct Nvrtc {
    library: Library,
    /// NVRTC opens this by its bare name, which works once it is loaded.
    _builtins: Library,
}

impl Nvrtc {
    pub fn load() -> Result<Self> {
        // NVRTC takes the host's signedness of `char` and size of `long`.
        ensure!(
            cfg!(all(target_os = "linux", target_arch = "x86_64")),
            "the PTX is made on x86-64 Linux only, so that it is always the same bytes"
        );
        let folder = match env::var_os(FOLDER_VARIABLE) {
            Some(folder) => PathBuf::from(folder),
            None => setup::conda_package("cudatoolkit", "11.3.1")?.join("lib"),
        };
        let open = |file| {
            // SAFETY: NVRTC's libraries ask nothing of the process that loads or unloads them.
            unsafe { Library::new(folder.join(file)) }
                .with_context(|| format!("cannot load NVRTC 11.3 from {}", folder.display()))
        };
        Ok(Self { _builtins: open("libnvrtc-builtins.so.11.3")?, library: open("libnvrtc.so.11.2")? })
    }

    /// Gives the PTX. The headers are passed in memory, so no path can reach it.
    pub fn compile(&self, file_name: &str, sources: &Sources) -> Result<String> {
        let (name, code) = (CString::new(file_name)?, CString::new(&*sources.code)?);
        let options = TextArray::new(&sources.options)?;
        let headers = TextArray::new(sources.headers.values())?;
        let header_names = TextArray::new(sources.headers.keys())?;

        let mut program = ptr::null_mut();
        // SAFETY: the signatures are those of nvrtc.h. Each string ends in NUL and outlives the program, each
        // array has the length given, and the program is used only between its creation and destruction.
        let (log, ptx) = unsafe {
            let status = self.library.get::<Create>("nvrtcCreateProgram")?(
                &mut program,
                code.as_ptr(),
                name.as_ptr(),
                headers.count(),
                headers.pointers.as_ptr(),
                header_names.pointers.as_ptr(),
            );
            ensure!(status == 0, "nvrtcCreateProgram failed with status {status}");
            let compile = self.library.get::<Compile>("nvrtcCompileProgram")?;
            let compiled = compile(program, options.count(), options.pointers.as_ptr()) == 0;
            let texts = (self.text(program, "ProgramLog"), compiled.then(|| self.text(program, "PTX")));
            self.library.get::<Destroy>("nvrtcDestroyProgram")?(&mut program);
            texts
        };
        eprint!("{}", log?);
        let ptx = ptx.with_context(|| format!("{file_name} does not compile"))??;
        ensure!(
            ptx.contains(RELEASE),
            "this is not NVRTC {RELEASE}: unset {FOLDER_VARIABLE} to have it installed"
        );
        Ok(ptx)
    }

    /// Reads one of a program's texts, through `nvrtcGet<what>Size` and `nvrtcGet<what>`.
    ///
    /// # Safety
    /// `program` is live, and `what` is `PTX` or `ProgramLog`.
    unsafe fn text(&self, program: Program, what: &str) -> Result<String> {
        // SAFETY: both pairs have these signatures in nvrtc.h, and the buffer has the size asked for.
        unsafe {
            let mut size = 0;
            let sized = self.library.get::<GetSize>(format!("nvrtcGet{what}Size"))?(program, &mut size);
            let mut bytes = vec![0; size];
            let get = self.library.get::<GetText>(format!("nvrtcGet{what}"))?;
            ensure!(sized == 0 && get(program, bytes.as_mut_ptr()) == 0, "nvrtcGet{what} failed");
            Ok(CStr::from_bytes_until_nul(&bytes)?.to_str()?.to_owned())
        }
    }
}

/// An array of C strings.
struct TextArray {
    pointers: Vec<Text>,
    _strings: Vec<CString>,
}

impl TextArray {
    fn new<'a>(texts: impl IntoIterator<Item = &'a String>) -> Result<Self> {
        let strings = texts.into_iter().map(|text| CString::new(&**text)).collect::<Result<Vec<_>, _>>()?;
        Ok(Self { pointers: strings.iter().map(|string| string.as_ptr()).collect(), _strings: strings })
    }

    fn count(&self) -> c_int {
        self.pointers.len() as c_int
    }
}
