//! Kernels whose source is made while the program runs.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::sync::{PoisonError, RwLock};

use warpline_kernels::Source;

use super::Kernel;

/// The parameter struct, the function's name, the source and the addresses of its headers.
type Key<'a> = (TypeId, &'a str, &'a str, Vec<usize>);

static KERNELS: RwLock<BTreeMap<Key<'static>, &'static (dyn Any + Send + Sync)>> = RwLock::new(BTreeMap::new());

impl<P: 'static> Kernel<P> {
    /// The function `name` in source that is made at run time. Compile errors call the file `name.cu`.
    ///
    /// Like its machine code, the kernel lasts as long as the process. The same source gives the same kernel again.
    pub fn from_source(name: &str, text: &str) -> &'static Self {
        Self::from_source_with_headers(name, text, &[])
    }

    /// As [`from_source`](Self::from_source), for source that includes these headers by their paths.
    pub fn from_source_with_headers(name: &str, text: &str, headers: &[&'static Source]) -> &'static Self {
        let addresses = headers.iter().map(|&header| std::ptr::from_ref(header).addr()).collect();
        let key = (TypeId::of::<P>(), name, text, addresses);
        let find = |known: &BTreeMap<Key<'_>, &'static (dyn Any + Send + Sync)>| known.get(&key)?.downcast_ref();
        if let Some(kernel) = find(&KERNELS.read().unwrap_or_else(PoisonError::into_inner)) {
            return kernel;
        }
        let mut kernels = KERNELS.write().unwrap_or_else(PoisonError::into_inner);
        if let Some(kernel) = find(&kernels) {
            return kernel;
        }
        let [name, text, path] = [name.to_owned(), text.to_owned(), format!("{name}.cu")].map(|text| &*text.leak());
        let source = Box::leak(Box::new(Source { path, text, includes: headers.to_vec().leak() }));
        let kernel = Box::leak(Box::new(Self::new(source, name)));
        kernels.insert((key.0, name, text, key.3), kernel);
        kernel
    }
}
