//! A kernel of one's own, on pooled buffers: `cargo run -p warpline-device --example own_kernel`.

use warpline_device::{Buffer, Device, Grid, In, Kernel, Out, Resources, Result, Source, View, kernel_params};

kernel_params! {
    /// The kernel's source sees this struct too.
    struct AxpyParams<'a> {
        x: In<'a, f32>,
        y: Out<'a, f32>,
        len: u64,
        a: f32,
    }
}

static SOURCE: Source = Source {
    path: "axpy.cu",
    text: r#"
extern "C" __global__ void axpy(const AxpyParams p) {
  const u64 i = u64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < p.len) p.y[i] += p.a * p.x[i];
}"#,
    includes: &[],
};

static AXPY: Kernel<AxpyParams> = Kernel::new(&SOURCE, "axpy");

/// Returns `a * x + 1`.
fn scale_and_add_one(res: &Resources, a: f32, x: View<f32>) -> Result<Buffer<f32>> {
    let len = x.len();
    let mut y = Buffer::filled(res, len, 1.0)?;
    if let Ok(gpu) = res.gpu() {
        let params = AxpyParams { x: x.read(gpu)?, y: y.write(gpu)?, len: len as u64, a };
        // SAFETY: Both buffers hold `len` values, and each thread has its own.
        unsafe { gpu.launch(&AXPY, 0, Grid::covering(len, 256, 256), params) }?;
    } else {
        y.view_mut().into_slice(res)?.iter_mut().zip(x.as_slice(res)?).for_each(|(y, x)| *y += a * x);
    }
    Ok(y)
}

fn main() -> Result<()> {
    let res = Resources::new(&Device::from_env()?)?;
    let mut values = Buffer::filled(&res, 10_000, 0.0)?;
    let start = res.record()?;
    // On a GPU, each round reuses the block that the last one freed, and the host never waits.
    for _ in 0..10 {
        values = scale_and_add_one(&res, 2.0, values.view())?;
    }
    let elapsed = res.record()?.duration_since(&start)?;
    assert_eq!(values.to_vec(&res)?, [1023.0; 10_000]);
    println!(
        "10 rounds on {} took {elapsed:.1?}, and {} bytes at most",
        res.device().name(),
        res.device().peak_bytes()
    );
    Ok(())
}
