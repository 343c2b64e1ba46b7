//! What makes a GPU compile a kernel.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tracing::span::{Attributes, Id, Record};
use warpline_sort::count_if;

use crate::support::*;

/// Counts the kernels that are compiled or fetched from disk.
struct Loads(Arc<AtomicUsize>);

impl tracing::Subscriber for Loads {
    fn enabled(&self, metadata: &tracing::Metadata<'_>) -> bool {
        metadata.name() == "load_kernel"
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(self.0.fetch_add(1, Relaxed) as u64 + 1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &tracing::Event<'_>) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn new_constants_lengths_and_payloads_compile_nothing() {
    // Other tests' threads would load kernels too.
    const IS_CHILD: &str = "WARPLINE_TEST_CHILD";
    if std::env::var_os(IS_CHILD).is_none() {
        return assert_passes(spawn_test("compiling::new_constants_lengths_and_payloads_compile_nothing", IS_CHILD));
    }
    let (res, loads) = (resources(), Arc::new(AtomicUsize::new(0)));
    tracing::subscriber::set_global_default(Loads(loads.clone())).unwrap();
    let (numbers, payload) = (upload(&res, &Vec::from_iter(0..1000i32)), upload(&res, &[0.5f64; 1000]));
    // More constants than a kernel's parameters hold, and for one step all the same.
    for (step, expected) in [(1, 50), (0, 1), (100, 10), (-1, 1)] {
        let is_multiple =
            |number: &warpline_sort::Term<i32>| (1..50).fold(number.eq(0), |any, i| any | number.eq(i * step));
        assert_eq!(count_if(&res, numbers.slice(..950), is_multiple), Ok(expected));
        assert_eq!(count_if(&res, (&payload, &numbers), |(_, number)| is_multiple(number)), Ok(expected));
    }
    assert_eq!(loads.load(Relaxed), usize::from(res.device().is_gpu()));
}
