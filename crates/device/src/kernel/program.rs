//! All that the compiler is given for one variant of a kernel.

use sha2::{Digest, Sha256};
use warpline_kernels::{Source, common::TYPES};

use crate::{AnyKernel, Error, Result};

/// `offsetof`, which NVRTC lacks. Its front end has its own spelling; GCC and Clang have theirs.
const OFFSET_MACRO: &str = "\
#ifdef __GNUC__
#define WARPLINE_OFFSET(type, field) __builtin_offsetof(type, field)
#else
#define WARPLINE_OFFSET(type, field) __INTADDR__(&((type*)0)->field)
#endif
";

pub(crate) struct Program {
    /// The kernel function's name.
    pub name: &'static str,
    pub(super) text: String,
    pub(super) headers: Vec<&'static Source>,
    pub(super) options: Vec<String>,
}

impl Program {
    pub fn new(kernel: &dyn AnyKernel, variant: usize, arch: u32) -> Result<Self> {
        let (name, source) = (kernel.name(), kernel.source());
        let defines = kernel.defines(variant).ok_or_else(|| {
            Error::invalid("variant", format!("is {variant}, but {name} has only {}", kernel.variants()))
        })?;
        let (types, params) = (TYPES.path, kernel.params_declaration());
        let text = format!("#include \"{types}\"\n{OFFSET_MACRO}{params}#line 1 \"{}\"\n{}", source.path, source.text);
        let mut headers = vec![&TYPES];
        collect_headers(source, &mut headers);
        // Machine code for 9.0 runs on nothing else, so it may as well have that chip's own instructions.
        let target = if arch == 90 { "90a".into() } else { arch.to_string() };
        // Without -default-device, NVRTC takes a generic lambda for host code, and refuses it.
        let mut options =
            vec!["-std=c++17".to_owned(), "-default-device".to_owned(), format!("--gpu-architecture=sm_{target}")];
        options.extend(defines.iter().map(|(name, value)| format!("-D{name}={value}")));
        Ok(Self { name, text, headers, options })
    }

    /// A digest of the whole input. NVRTC's version is left out, so that a host with no NVRTC finds the same key.
    pub(super) fn key(&self) -> [u8; 32] {
        let headers = self.headers.iter().flat_map(|header| [header.path, header.text]);
        let mut digest = Sha256::new();
        for part in [self.text.as_str()].into_iter().chain(headers).chain(self.options.iter().map(String::as_str)) {
            digest.update((part.len() as u64).to_le_bytes());
            digest.update(part);
        }
        digest.finalize().into()
    }
}

fn collect_headers(source: &Source, headers: &mut Vec<&'static Source>) {
    for &header in source.includes {
        if headers.iter().all(|known| known.path != header.path) {
            headers.push(header);
            collect_headers(header, headers);
        }
    }
}
