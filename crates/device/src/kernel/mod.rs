//! Declaring kernels, and turning them into machine code.

mod cache;
mod grid;
mod nvrtc;
mod params;
mod precompile;
mod program;
#[cfg(test)]
mod tests;

use std::{io, marker::PhantomData, path::Path};

use warpline_kernels::Source;

pub(crate) use cache::DiskCache;
pub use grid::Grid;
pub use nvrtc::Nvrtc;
pub use params::{Element, Field, FieldType, In, KernelParams, Out};
pub use precompile::precompile;
pub(crate) use program::Program;

use crate::{Result, Version};

/// The macros that make one variant of a kernel, as names and values.
pub type Defines = &'static [(&'static str, &'static str)];

/// An `extern "C" __global__` function whose one parameter is the struct `P`. Declare it as a `static`.
pub struct Kernel<P> {
    source: &'static Source,
    name: &'static str,
    variants: &'static [Defines],
    params: PhantomData<fn(P)>,
}

impl<P> Kernel<P> {
    /// The function `name` in `source`, with one variant, number 0.
    pub const fn new(source: &'static Source, name: &'static str) -> Self {
        Self { source, name, variants: &[&[]], params: PhantomData }
    }

    /// Replaces the variants. A launch picks one by its position here.
    #[must_use]
    pub const fn with_variants(self, variants: &'static [Defines]) -> Self {
        assert!(!variants.is_empty(), "a kernel needs at least one variant");
        Self { variants, ..self }
    }
}

/// A kernel with any parameters, as a crate's registry lists it.
pub trait AnyKernel: Sync {
    /// The function's name.
    fn name(&self) -> &'static str;

    /// The number of variants.
    fn variants(&self) -> usize;

    /// The macros of a variant, if there is such a one.
    fn defines(&self, variant: usize) -> Option<Defines>;

    /// The file that holds the function.
    fn source(&self) -> &'static Source;

    /// The parameter struct, in C++.
    fn params_declaration(&self) -> String;
}

impl<P: KernelParams> AnyKernel for Kernel<P> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn variants(&self) -> usize {
        self.variants.len()
    }

    fn defines(&self, variant: usize) -> Option<Defines> {
        self.variants.get(variant).copied()
    }

    fn source(&self) -> &'static Source {
        self.source
    }

    fn params_declaration(&self) -> String {
        params::declaration::<P>()
    }
}

/// Compiles a variant to machine code for `sm_{arch}`. Needs NVRTC but no GPU, and uses no cache.
pub fn compile(kernel: &dyn AnyKernel, variant: usize, arch: u32) -> Result<Vec<u8>> {
    Ok(compile_verbose(kernel, variant, arch)?.cubin)
}

/// As [`compile`], and keeps the compiler's warnings and its report of registers, spills and shared memory.
pub fn compile_verbose(kernel: &dyn AnyKernel, variant: usize, arch: u32) -> Result<Compiled> {
    let program = Program::new(kernel, variant, arch)?;
    let nvrtc = Nvrtc::load()?.targeting(arch)?;
    let nvrtc::Output { cubin, log } = nvrtc.compile(&program, &["--ptxas-options=-v"])?;
    Ok(Compiled { program, compiler: nvrtc.version(), cubin, log })
}

/// One compiled variant.
pub struct Compiled {
    program: Program,
    compiler: Version,
    cubin: Vec<u8>,
    log: String,
}

impl Compiled {
    /// The compiler's messages.
    pub fn log(&self) -> &str {
        &self.log
    }

    /// Adds the variant to a kernel cache, creating the folder if need be.
    pub fn store(&self, folder: &Path) -> io::Result<()> {
        DiskCache::at(folder.to_owned()).write(&self.program, self.compiler, &self.cubin)
    }
}
