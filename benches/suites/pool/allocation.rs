//! The load of `peers/alloc.cpp`: each thread has a stream, and 64 live blocks of 256 B to 4 MiB.

use std::sync::Barrier;
use std::thread;

use warpline_benches::{Bench, Outcome};
use warpline_device::{Buffer, Resources};

pub fn run(bench: &Bench) {
    // A CPU has no pool, and zeroes each block, which takes a thousand times as long.
    let device = bench.res.device();
    let pairs = bench.len(if device.is_gpu() { 1_000_000 } else { 20_000 });
    for threads in [1, 8] {
        bench.measure(&format!("allocate and free, {threads} at once"), threads * pairs, |case| {
            let pool = device.default_pool();
            pool.map(|pool| pool.trim()).transpose()?;
            let used = device.used_bytes();
            let load = |state| Ok(Load { res: Resources::new(device)?, state, peak: 0 });
            let mut loads = (1..=threads as u64).map(load).collect::<Outcome<Vec<_>>>()?;
            let all_fit = case.job(&[&"allocate", &threads]).on_host_clock().time(|| churn(&mut loads, pairs))?;
            if let Some(pool) = pool {
                let peaks = loads.iter().map(|load| load.peak).sum::<usize>() as f64;
                case.note(format!("the pool holds {:.2}x the streams' peaks", pool.held_bytes() as f64 / peaks));
            }
            Ok(all_fit && device.used_bytes() == used)
        });
    }
}

struct Load {
    res: Resources,
    /// That of `std::minstd_rand`.
    state: u64,
    /// The most bytes that it has held.
    peak: usize,
}

impl Load {
    /// Returns whether every block had room for what was asked.
    fn run(&mut self, pairs: usize) -> Outcome<bool> {
        let (mut state, mut peak, mut used, mut all_fit) = (self.state, self.peak, 0, true);
        let mut random = || {
            state = state * 48271 % 0x7fff_ffff;
            state as usize
        };
        let mut live: [Option<Buffer<u8>>; 64] = std::array::from_fn(|_| None);
        for _ in 0..pairs {
            let slot = &mut live[random() % 64];
            used -= slot.take().map_or(0, |block| block.capacity());
            let bytes = (256 + random() % 256) << (random() % 14);
            let capacity = slot.insert(Buffer::with_capacity(&self.res, bytes)?).capacity();
            used += capacity;
            (peak, all_fit) = (peak.max(used), all_fit && capacity >= bytes);
        }
        (self.state, self.peak) = (state, peak);
        Ok(all_fit)
    }
}

fn churn(loads: &mut [Load], pairs: usize) -> Outcome<bool> {
    let ready = &Barrier::new(loads.len());
    thread::scope(|scope| {
        let run = |load: &mut Load| {
            ready.wait();
            load.run(pairs)
        };
        let running = Vec::from_iter(loads.iter_mut().map(|load| scope.spawn(move || run(load))));
        running.into_iter().try_fold(true, |all, thread| Ok(thread.join().expect("a load does not panic")? && all))
    })
}
