//! Tests that run if the device in `WARPLINE_DEVICE` is a GPU, and are reported as ignored if it is not.

use libtest_mimic::{Arguments, Trial};
use warpline_device::Device;

pub fn needs_a_gpu(name: &str, test: impl FnOnce(&Device) + Send + 'static) -> Trial {
    let device = Device::from_env().unwrap();
    let has_none = !device.is_gpu();
    let run = move || {
        if has_none {
            return Err("needs a GPU, in WARPLINE_DEVICE".into());
        }
        test(&device);
        Ok(())
    };
    Trial::test(format!("needs_a_gpu::{name}"), run).with_ignored_flag(has_none)
}

pub fn run(trials: Vec<Trial>) -> ! {
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}
