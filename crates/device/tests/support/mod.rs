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

/// Like the standard harness, and unlike `libtest_mimic` alone, takes any number of filters.
pub fn run(mut trials: Vec<Trial>) -> ! {
    const TAKE_A_VALUE: [&str; 6] = ["--color", "--format", "--logfile", "--skip", "--test-threads", "-Z"];
    let (mut options, mut filters) = (Vec::<String>::new(), Vec::new());
    for word in std::env::args() {
        let is_option = word.starts_with('-') || options.last().is_none_or(|last| TAKE_A_VALUE.contains(&&**last));
        if is_option { options.push(word) } else { filters.push(word) }
    }
    let arguments = Arguments::from_iter(options);
    let matches = |name: &str, filter: &str| if arguments.exact { name == filter } else { name.contains(filter) };
    trials.retain(|trial| filters.is_empty() || filters.iter().any(|filter| matches(trial.name(), filter)));
    libtest_mimic::run(&arguments, trials).exit()
}
