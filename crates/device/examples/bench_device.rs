//! Times allocation, launches and large transfers on a GPU, each beside its baseline.
//!
//! `cargo run --release -p warpline-device --example bench_device [allocate] [launch] [transfer] [rmm=ONE,EIGHT]`
//!
//! The allocation load is that of `benches/peers/alloc.cpp`. Pass the M pairs/s that it prints for RMM's pool on 1 and 8
//! threads as `rmm=`; without that, the baseline is what it printed on an H100.

use std::error::Error;
use std::sync::Barrier;
use std::time::{Duration, Instant};

use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;
use warpline_device::{Buffer, Device, Grid, Kernel, Out, Resources, compile, kernel_params};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const RMM_ON_AN_H100: [f64; 2] = [1.37, 0.33];
const MIB: f64 = (1 << 20) as f64;

fn main() -> Result<()> {
    let (rmm, parts): (Vec<String>, _) = std::env::args().skip(1).partition(|arg| arg.starts_with("rmm="));
    let rmm = match rmm.last() {
        None => RMM_ON_AN_H100,
        Some(arg) => {
            let (one, eight) = arg["rmm=".len()..].split_once(',').ok_or("expected rmm=ONE,EIGHT")?;
            [one.parse()?, eight.parse()?]
        }
    };
    if let Some(part) = parts.iter().find(|part| !["allocate", "launch", "transfer"].contains(&part.as_str())) {
        return Err(format!("expected allocate, launch or transfer, not {part}").into());
    }
    let wanted = |part: &str| parts.is_empty() || parts.iter().any(|wanted| wanted == part);
    let device = Device::cuda(0)?;
    println!("{}", device.name());
    if wanted("allocate") {
        allocate(&device, rmm)?;
    }
    if wanted("launch") {
        launch(&device)?;
    }
    if wanted("transfer") {
        transfer(&device)?;
    }
    Ok(())
}

/// One thread of the peer's load: its stream, its `std::minstd_rand`, and the most bytes that it has held.
struct Load {
    res: Resources,
    state: u64,
    peak: usize,
}

impl Load {
    fn for_threads(device: &Device, threads: u64) -> Result<Vec<Self>> {
        (1..=threads).map(|state| Ok(Self { res: Resources::new(device)?, state, peak: 0 })).collect()
    }

    fn run(&mut self, pairs: usize) -> Result<()> {
        let (mut state, mut peak, mut used) = (self.state, self.peak, 0);
        let mut random = || {
            state = state * 48271 % 0x7fff_ffff;
            state as usize
        };
        let mut live: [Option<Buffer<u8>>; 64] = std::array::from_fn(|_| None);
        for _ in 0..pairs {
            let slot = &mut live[random() % 64];
            used -= slot.as_ref().map_or(0, Buffer::capacity);
            *slot = None;
            let bytes = (256 + random() % 256) << (random() % 14);
            *slot = Some(Buffer::with_capacity(&self.res, bytes)?);
            used += bytes;
            peak = peak.max(used);
        }
        (self.state, self.peak) = (state, peak);
        Ok(())
    }
}

/// Millions of pairs a second, over all the threads.
fn churn(loads: &mut [Load], pairs: usize) -> Result<f64> {
    let (threads, ready) = (loads.len(), &Barrier::new(loads.len()));
    let start = Instant::now();
    std::thread::scope(|scope| {
        let run = |load: &mut Load| {
            ready.wait();
            load.run(pairs)
        };
        let running: Vec<_> = loads.iter_mut().map(|load| scope.spawn(move || run(load))).collect();
        running.into_iter().try_for_each(|thread| thread.join().expect("the load does not panic"))
    })?;
    Ok((threads * pairs) as f64 / start.elapsed().as_secs_f64() / 1e6)
}

fn allocate(device: &Device, rmm: [f64; 2]) -> Result<()> {
    const PAIRS: usize = 2_000_000;
    const RUNS: usize = 9;
    let pool = device.default_pool().ok_or("WARPLINE_POOL is off")?;
    for (threads, rmm, bar) in [(1, rmm[0], 5), (8, rmm[1], 80)] {
        pool.trim()?;
        let mut loads = Load::for_threads(device, threads)?;
        let held = |loads: &[Load]| {
            let (held, peaks) = (pool.held_bytes() as f64, loads.iter().map(|load| load.peak).sum::<usize>() as f64);
            format!("{:.0} MiB, {:.2}x the streams' peaks", held / MIB, held / peaks)
        };
        churn(&mut loads, 100_000)?;
        let warm = held(&loads);
        let rate = median((0..RUNS).map(|_| churn(&mut loads, PAIRS)))?;
        println!("allocate, {threads} threads: {rate:.1} M pairs/s; RMM's pool {rmm}: {:.1}x (bar {bar}x)", rate / rmm);
        let millions = RUNS * PAIRS / 1_000_000;
        println!("  held after 0.1 M pairs each: {warm}; after {millions} M more: {} (bar 1.5x)", held(&loads));
    }
    Ok(pool.trim()?)
}

kernel_params! {
    struct MarkParams<'a> {
        mark: Out<'a, u32>,
    }
}

fn launch(device: &Device) -> Result<()> {
    /// Few enough that the driver's queue does not fill, which would time the GPU and not the host.
    const LAUNCHES: u32 = 500;
    let source = r#"extern "C" __global__ void mark(const MarkParams p) { *p.mark = 1; }"#;
    let kernel = Kernel::<MarkParams>::from_source("mark", source);
    let res = Resources::new(device)?;
    let (gpu, mut mark) = (res.gpu()?, Buffer::filled(&res, 1, 0u32)?);

    let context = CudaContext::new(0)?;
    // SAFETY: Only one stream uses the slice. This spares cudarc its events, for the quickest launch that it has.
    unsafe { context.disable_event_tracking() };
    let stream = context.new_stream()?;
    let arch = device.compute_capability().map_or(0, |version| version.major() * 10 + version.minor());
    let function = context.load_module(Ptx::from_binary(compile(kernel, 0, arch)?))?.load_function("mark")?;
    let mut their_mark = stream.alloc_zeros::<u32>(1)?;
    let config = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };

    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..101 {
        ours.push(seconds(|| {
            for _ in 0..LAUNCHES {
                // SAFETY: The one thread writes the one element.
                unsafe { gpu.launch(kernel, 0, Grid::new(1, 1), MarkParams { mark: mark.write(gpu)? }) }?;
            }
            Ok(())
        }));
        res.synchronize()?;
        theirs.push(seconds(|| {
            for _ in 0..LAUNCHES {
                // SAFETY: As above. The parameter struct is one pointer.
                unsafe { stream.launch_builder(&function).arg(&mut their_mark).launch(config) }?;
            }
            Ok(())
        }));
        stream.synchronize()?;
    }
    let [ours, theirs] = [median(ours)?, median(theirs)?].map(|seconds| seconds * 1e6 / f64::from(LAUNCHES));
    println!("launch: {ours:.2} us; cudarc {theirs:.2} us: {:+.2} us (bar +1)", ours - theirs);
    Ok(())
}

fn transfer(device: &Device) -> Result<()> {
    let mut values: Vec<u32> = (0..1 << 28).collect();
    let res = Resources::new(device)?;
    let stream = CudaContext::new(0)?.new_stream()?;
    let (mut buffer, mut slice) = (Buffer::filled(&res, values.len(), 0)?, stream.alloc_zeros::<u32>(values.len())?);
    for len in [1 << 28, 1 << 24, 1 << 21] {
        let (values, mut view, mut slice) = (&mut values[..len], buffer.slice_mut(..len), slice.slice_mut(..len));
        let report = |what: &str, ours: f64, theirs: f64, note: &str| {
            let [ours, theirs] = [ours, theirs].map(|seconds| (4 * len) as f64 / seconds / 1e9);
            let (mib, ratio) = (len >> 18, ours / theirs);
            println!("{what} {mib} MiB: {ours:.1} GB/s; the driver's copy {theirs:.1} GB/s: {ratio:.2}x{note}");
        };
        let mut upload = || Ok(view.copy_from_host(&res, values).and_then(|()| res.synchronize())?);
        let first = Duration::from_secs_f64(seconds(&mut upload)?);
        let ours = repeated(upload)?;
        let theirs = repeated(|| Ok(stream.memcpy_htod(&*values, &mut slice).and_then(|()| stream.synchronize())?))?;
        let note =
            if len == 1 << 28 { format!(" (bar 1.5x); the first, which pins memory, {first:.1?}") } else { "".into() };
        report("upload", ours, theirs, &note);

        let theirs = repeated(|| Ok(stream.memcpy_dtoh(&slice, values).and_then(|()| stream.synchronize())?))?;
        values.fill(0);
        report("download", repeated(|| Ok(view.view().copy_to_host(&res, values)?))?, theirs, "");
        assert!(values.iter().copied().eq(0..len as u32), "the values changed on their way");
    }
    Ok(())
}

fn seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64())
}

fn repeated(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    median((0..7).map(|_| seconds(&mut work)))
}

fn median(samples: impl IntoIterator<Item = Result<f64>>) -> Result<f64> {
    let mut samples = samples.into_iter().collect::<Result<Vec<_>>>()?;
    samples.sort_by(f64::total_cmp);
    Ok(samples[samples.len() / 2])
}
