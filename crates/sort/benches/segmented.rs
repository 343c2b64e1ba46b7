//! Segmented sort and top-k, beside `benches/peers/{cub.cu,torch_top_k.py}`. Arguments pick workloads by name.

#[path = "segmented/selections.rs"]
mod selections;
#[path = "segmented/sorts.rs"]
mod sorts;
mod support;

use warpline_sort::{Device, Resources, Result};

fn main() -> Result<()> {
    let res = Resources::new(&Device::from_env()?)?;
    selections::run(&res)?;
    sorts::run(&res)
}
