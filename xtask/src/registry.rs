//! Every built-in kernel.

use warpline_device::AnyKernel;

pub fn kernels() -> Vec<&'static dyn AnyKernel> {
    [warpline_sort::KERNELS, warpline_sparse::KERNELS, warpline_ann::KERNELS].concat()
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
        assert!(unmatched.is_empty(), "add these to their crate's KERNELS, or delete them: {unmatched:#?}");
    }
}
