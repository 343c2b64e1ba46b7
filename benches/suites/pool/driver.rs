//! Launches and transfers, beside the driver's own through cudarc.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cudarc::driver::{CudaContext, CudaStream, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;
use warpline_benches::{Bench, Case, Outcome};
use warpline_device::{Buffer, DeviceChoice, Grid, Kernel, Out, Resources, compile, kernel_params};

use crate::random::words;

/// Few enough that the driver's queue does not fill, which would time the GPU and not the host.
const LAUNCHES: usize = 500;
const PLAIN_COPY: &str = "the driver's copy";

kernel_params! {
    struct MarkParams<'a> {
        mark: Out<'a, u32>,
    }
}

pub fn run(bench: &Bench) {
    bench.measure("launch", LAUNCHES, |case| launch(bench.res, case));
    for bytes in [8 << 20, 64 << 20, 1 << 30].map(|usual| 4 * bench.len(usual / 4)) {
        bench.measure("upload bytes", bytes, |case| upload(bench.res, case, &words(bytes / 4)));
        bench.measure("download bytes", bytes, |case| download(bench.res, case, &words(bytes / 4)));
    }
}

fn plain_stream(res: &Resources) -> Outcome<Arc<CudaStream>> {
    let DeviceChoice::Cuda(ordinal) = res.device().choice() else { return Err("this needs a GPU".into()) };
    let context = CudaContext::new(ordinal)?;
    // SAFETY: Only one stream uses each slice. This spares cudarc its events, for the quickest calls that it has.
    unsafe { context.disable_event_tracking() };
    Ok(context.new_stream()?)
}

fn on_the_clock(work: impl FnOnce() -> Outcome) -> Outcome<Duration> {
    let start = Instant::now();
    work().map(|()| start.elapsed())
}

/// Times the queuing alone.
fn launch(res: &Resources, case: &mut Case) -> Outcome<bool> {
    let source = r#"extern "C" __global__ void mark(const MarkParams p) { *p.mark = 1; }"#;
    let kernel = Kernel::<MarkParams>::from_source("mark", source);
    let (gpu, mut mark) = (res.gpu()?, Buffer::filled(res, 1, 0u32)?);
    let seconds = case.sample(|| {
        res.synchronize()?;
        on_the_clock(|| {
            for _ in 0..LAUNCHES {
                // SAFETY: The one thread writes the one element.
                unsafe { gpu.launch(kernel, 0, Grid::new(1, 1), MarkParams { mark: mark.write(gpu)? }) }?;
            }
            Ok(())
        })
    })?;
    res.synchronize()?;

    let stream = plain_stream(res)?;
    let arch = res.device().compute_capability().map_or(0, |version| version.major() * 10 + version.minor());
    let function =
        stream.context().load_module(Ptx::from_binary(compile(kernel, 0, arch, None)?.cubin))?.load_function("mark")?;
    let mut their_mark = stream.alloc_zeros::<u32>(1)?;
    let config = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };
    case.took(seconds).beside("cudarc", || {
        stream.synchronize()?;
        on_the_clock(|| {
            for _ in 0..LAUNCHES {
                // SAFETY: As above. The parameter struct is one pointer.
                unsafe { stream.launch_builder(&function).arg(&mut their_mark).launch(config) }?;
            }
            Ok(())
        })
    })?;
    stream.synchronize()?;
    Ok(mark.to_vec(res)? == [1])
}

fn upload(res: &Resources, case: &mut Case, values: &[u32]) -> Outcome<bool> {
    let (stream, mut buffer) = (plain_stream(res)?, Buffer::filled(res, values.len(), 0)?);
    case.on_host_clock().time(|| buffer.view_mut().copy_from_host(res, values))?;
    let mut slice = stream.alloc_zeros::<u32>(values.len())?;
    let mut copy = || Ok(stream.memcpy_htod(values, &mut slice).and_then(|()| stream.synchronize())?);
    case.beside(PLAIN_COPY, || on_the_clock(&mut copy))?;
    Ok(buffer.to_vec(res)? == values)
}

fn download(res: &Resources, case: &mut Case, values: &[u32]) -> Outcome<bool> {
    let (stream, buffer, mut found) = (plain_stream(res)?, Buffer::from_host(res, values)?, vec![0; values.len()]);
    let slice = stream.alloc_zeros::<u32>(values.len())?;
    let mut copy = || Ok(stream.memcpy_dtoh(&slice, &mut found[..]).and_then(|()| stream.synchronize())?);
    case.beside(PLAIN_COPY, || on_the_clock(&mut copy))?;
    case.on_host_clock().time(|| buffer.view().copy_to_host(res, &mut found))?;
    Ok(found == values)
}
