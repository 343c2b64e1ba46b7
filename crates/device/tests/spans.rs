//! The `tracing` spans.

use std::sync::{Arc, Mutex};

use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};
use warpline_device::memory::Pool;
use warpline_device::{Buffer, Device, Resources};

#[derive(Default)]
struct Names(Mutex<Vec<&'static str>>);

impl Subscriber for Names {
    fn enabled(&self, _: &Metadata) -> bool {
        true
    }

    fn new_span(&self, span: &Attributes) -> Id {
        self.0.lock().unwrap().push(span.metadata().name());
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &Event) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn a_pool_reports_its_growth_and_not_its_reuse() {
    let device = Device::from_env().unwrap();
    let res = Resources::new(&device.with_memory(Pool::new(device.memory()))).unwrap();
    let growths = || {
        let names = Arc::new(Names::default());
        tracing::subscriber::with_default(names.clone(), || drop(Buffer::<u8>::with_capacity(&res, 100).unwrap()));
        names.0.lock().unwrap().iter().filter(|&&name| name == "grow_pool").count()
    };
    assert!(growths() > 0);
    assert_eq!(growths(), 0);
}
