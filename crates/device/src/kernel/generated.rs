//! Kernels whose source is made while the program runs.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::sync::Mutex;

use warpline_kernels::Source;

use super::Kernel;
use crate::lock;

/// The parameter struct, the function's name and the source.
type Key<'a> = (TypeId, &'a str, &'a str);

static KERNELS: Mutex<BTreeMap<Key<'static>, &'static (dyn Any + Send + Sync)>> = Mutex::new(BTreeMap::new());

impl<P: 'static> Kernel<P> {
    /// The function `name` in source that is made at run time. Compile errors call the file `name.cu`.
    ///
    /// Like its machine code, the kernel lasts as long as the process. The same source gives the same kernel again.
    pub fn from_source(name: &str, text: &str) -> &'static Self {
        let mut kernels = lock(&KERNELS);
        let known: &BTreeMap<Key<'_>, _> = &kernels;
        if let Some(kernel) = known.get(&(TypeId::of::<P>(), name, text)).and_then(|&kernel| kernel.downcast_ref()) {
            return kernel;
        }
        let [name, text, path] = [name.to_owned(), text.to_owned(), format!("{name}.cu")].map(|text| &*text.leak());
        let kernel = Box::leak(Box::new(Self::new(Box::leak(Box::new(Source { path, text, includes: &[] })), name)));
        kernels.insert((TypeId::of::<P>(), name, text), kernel);
        kernel
    }
}
