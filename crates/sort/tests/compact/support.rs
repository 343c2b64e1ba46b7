pub use warpline_device::testing::sized;
use warpline_sort::{Bool, Buffer, Plain, Resources, Term};

pub use crate::common::{narrowed, quick, resources, seeded};

pub fn upload<T: Plain>(res: &Resources, values: &[T]) -> Buffer<T> {
    Buffer::from_host(res, values).unwrap()
}

/// Values of any type, from seeded bytes.
pub fn payload<T: Plain>(len: usize, seed: u64) -> Vec<T> {
    let words = seeded((len * size_of::<T>()).div_ceil(8), seed);
    bytemuck::pod_collect_to_vec(&bytemuck::cast_slice::<_, u8>(&words)[..len * size_of::<T>()])
}

/// The oracle: the values whose flag is `wanted`.
pub fn with_flag<T: Copy>(values: &[T], flags: &[bool], wanted: bool) -> Vec<T> {
    values.iter().zip(flags).filter(|(_, flag)| **flag == wanted).map(|(value, _)| *value).collect()
}

pub fn partitioned<T: Copy>(values: &[T], flags: &[bool]) -> Vec<T> {
    [with_flag(values, flags, true), with_flag(values, flags, false)].concat()
}

pub fn count(flags: &[bool]) -> usize {
    flags.iter().filter(|&&flag| flag).count()
}

/// The predicate of most tests, so that they share its kernels.
pub fn below(key: &Term<u32>, limit: u32) -> Term<Bool> {
    key.lt(limit)
}

pub fn flags_below(keys: &[u32], limit: u32) -> Vec<bool> {
    keys.iter().map(|&key| key < limit).collect()
}

/// Runs an ignored test of this program in a process of its own.
pub fn spawn_test(name: &str, variable: &str) -> std::process::Child {
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", name, "--include-ignored"]).env(variable, "1");
    command.stdout(std::process::Stdio::piped()).spawn().unwrap()
}

pub fn assert_passes(child: std::process::Child) {
    let output = child.wait_with_output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && text.contains("1 passed"), "{text}");
}
