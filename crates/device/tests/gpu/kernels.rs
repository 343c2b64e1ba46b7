//! Users' own kernels.

use std::sync::Arc;

use libtest_mimic::Trial;
use warpline_device::memory::Poisoned;
use warpline_device::{Buffer, Device, Error, Grid, Kernel, Out, Resources, Result, kernel_params};

pub fn trials() -> Vec<Trial> {
    on_a_gpu![generated_source_runs_and_its_mistakes_are_named, poison_catches_a_kernel_that_overruns]
}

kernel_params! {
    struct PokeParams<'a> {
        out: Out<'a, u32>,
        position: i32,
    }
}

const POKE: &str = "extern \"C\" __global__ void poke(const PokeParams p) {\n  p.out[p.position] = VALUE;\n}";

/// # Safety
/// The element at `position` must be one that the test may write.
pub unsafe fn poke(res: &Resources, name: &str, value: &str, buffer: &mut Buffer<u32>, position: i32) -> Result<()> {
    let (gpu, kernel) = (res.gpu()?, Kernel::from_source(name, &POKE.replace("VALUE", value)));
    // SAFETY: One thread writes the one element.
    unsafe { gpu.launch(kernel, 0, Grid::new(1, 1), PokeParams { out: buffer.write(gpu)?, position }) }
}

fn generated_source_runs_and_its_mistakes_are_named(gpu: &Device) {
    let res = Resources::new(gpu).unwrap();
    let mut buffer = Buffer::filled(&res, 3, 0u32).unwrap();
    // SAFETY: The position is within the buffer.
    let mut run = |name, value| unsafe { poke(&res, name, value, &mut buffer, 1) };
    let log = run("poke", "no_such_name").unwrap_err().to_string();
    assert!(log.contains("no_such_name") && (log.contains("poke.cu(2)") || log.contains("poke.cu:2")), "{log}");
    let error = run("peek", "7").unwrap_err();
    assert!(matches!(&error, Error::Compile { kernel, .. } if kernel == "peek"), "{error}");
    run("poke", "7").unwrap();
    assert_eq!(buffer.to_vec(&res).unwrap(), [0, 7, 0]);
}

fn poison_catches_a_kernel_that_overruns(gpu: &Device) {
    for (position, expected) in [(-1, Some(-4)), (2, None), (3, Some(12))] {
        let memory = Arc::new(Poisoned::new(gpu.memory()));
        let res = Resources::new(&gpu.with_memory(memory.clone())).unwrap();
        let mut buffer = Buffer::filled(&res, 3, 0u32).unwrap();
        // SAFETY: The position is within the buffer or its guards.
        unsafe { poke(&res, "poke", "7", &mut buffer, position) }.unwrap();
        let overrun = || {
            memory.check().err().map(|error| match error {
                Error::Overrun { bytes: 12, offset, .. } => offset,
                other => panic!("{other}"),
            })
        };
        assert_eq!(overrun(), expected);
        drop(buffer);
        assert_eq!(overrun(), expected);
    }
}
