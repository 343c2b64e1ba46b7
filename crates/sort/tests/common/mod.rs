use warpline_sort::{Device, Resources};

pub fn resources() -> Resources {
    Resources::new(&Device::from_env().unwrap()).unwrap()
}

/// The same well-mixed words on every run.
pub fn seeded(n: usize, seed: u64) -> Vec<u64> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..n).map(|_| rng.u64(..)).collect()
}

pub fn narrowed(words: &[u64]) -> Vec<u32> {
    words.iter().map(|&word| word as u32).collect()
}

pub fn quick() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { cases: 24, rng_seed, failure_persistence: None, ..Default::default() }
}
