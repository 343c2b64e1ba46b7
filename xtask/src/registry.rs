//! Every built-in kernel.

use std::fmt;

use warpline_device::{AnyKernel, Defines};

pub fn kernels() -> Vec<&'static dyn AnyKernel> {
    [&warpline_sort::kernels()[..], &warpline_sparse::kernels(), warpline_ann::KERNELS].concat()
}

#[derive(Clone, Copy)]
pub struct Variant {
    pub kernel: &'static dyn AnyKernel,
    pub number: usize,
}

pub fn variants() -> impl Iterator<Item = Variant> {
    kernels().into_iter().flat_map(|kernel| (0..kernel.variants()).map(move |number| Variant { kernel, number }))
}

impl Variant {
    pub fn defines(self) -> Defines {
        self.kernel.defines(self.number).unwrap_or_default()
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kernel.name())?;
        self.defines().iter().try_for_each(|(name, value)| write!(f, " {name}={value}"))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::path::{Path, PathBuf};

    fn cu_files(path: PathBuf) -> Vec<PathBuf> {
        if path.is_dir() {
            return path.read_dir().unwrap().flat_map(|entry| cu_files(entry.unwrap().path())).collect();
        }
        Vec::from_iter(path.extension().is_some_and(|extension| extension == "cu").then_some(path))
    }

    #[test]
    fn every_kernel_file_is_in_a_registry() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("kernels");
        let registered: BTreeSet<_> = super::kernels().iter().map(|kernel| folder.join(kernel.source().path)).collect();
        let files = BTreeSet::from_iter(cu_files(folder));
        let unmatched: Vec<_> = files.symmetric_difference(&registered).collect();
        assert!(unmatched.is_empty(), "add these to their crate's registry, or delete them: {unmatched:#?}");
    }
}
