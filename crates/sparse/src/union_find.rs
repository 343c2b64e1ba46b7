//! Lock-free union-find, which any number of threads join at once. `common/union_find.cuh` says why that is sound.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;
use warpline_device::{Backend, Cpu, Gpu, Kernel, Out, kernel_params};
use warpline_kernels::sparse::union_find as source;

use crate::{Buffer, Error, Resources, Result, Scratch, thread_for_each};

pub(crate) static KERNELS: crate::Kernels = &[&FIND_ROOTS];

kernel_params! {
    struct FindRootsParams<'a> {
        links: Out<'a, u32>,
        roots: Out<'a, u32>,
        rows: u64,
    }
}

static FIND_ROOTS: Kernel<FindRootsParams<'static>> = Kernel::new(&source::FIND_ROOTS, "find_roots");

/// Disjoint sets of rows, in 4 bytes for each. The result does not depend on the order of the joins.
pub(crate) struct UnionFind {
    /// How far below each row its parent is, or 0 for a root.
    links: Buffer<u32>,
}

impl UnionFind {
    /// Each row alone in its set.
    pub fn new(res: &Resources, rows: usize) -> Result<Self> {
        if u32::try_from(rows).is_err() {
            return Err(Error::invalid("the row count", format!("is {rows}, but groups take at most {}", u32::MAX)));
        }
        Ok(Self { links: Buffer::filled(res, rows, 0)? })
    }

    /// The sets, for the CPU's threads to join.
    pub fn host(&mut self, cpu: &Cpu) -> Result<HostUnionFind<'_>> {
        let links = std::ptr::from_mut(self.links.host_mut(cpu)?);
        // SAFETY: `AtomicU32` has the size of `u32` and is aligned to it, as a buffer's elements are. The borrow is unique.
        Ok(HostUnionFind(unsafe { &*(links as *const [AtomicU32]) }))
    }

    /// The `links` of the header's `UnionFind`, through which alone a kernel may use them.
    pub fn write(&mut self, gpu: &Gpu) -> Result<Out<'_, u32>> {
        self.links.write(gpu)
    }

    /// The first row of each row's set.
    pub fn into_roots(mut self, res: &Resources) -> Result<Buffer<u32>> {
        let rows = self.links.len();
        let mut roots = Buffer::scratch(res, rows)?;
        match res.backend() {
            Backend::Cpu(cpu) => {
                let (sets, each) = (self.host(cpu)?, roots.host_mut(cpu)?.par_iter_mut());
                cpu.install(|| each.enumerate().for_each(|(row, root)| *root = sets.root(row as u32)));
            }
            Backend::Cuda(gpu) => {
                let params = FindRootsParams { links: self.write(gpu)?, roots: roots.write(gpu)?, rows: rows as u64 };
                // SAFETY: Both buffers hold `rows` elements, and no link leads below row 0.
                unsafe { gpu.launch(&FIND_ROOTS, 0, thread_for_each(rows), params) }?;
            }
        }
        Ok(roots)
    }
}

/// Disjoint sets of rows in host memory.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct HostUnionFind<'a>(&'a [AtomicU32]);

impl<'a> HostUnionFind<'a> {
    /// Sets in the caller's own memory, a word for each row. All zeros is each row alone.
    pub fn new(links: &'a [AtomicU32]) -> Self {
        Self(links)
    }

    /// Returns a row of the joined set. Passed as `a` to the next call, it makes a join that changes nothing cost one load.
    #[inline]
    pub fn join(self, mut a: u32, mut b: u32) -> u32 {
        if self.parent(b) == a {
            return a;
        }
        loop {
            (a, b) = (self.root(a), self.root(b));
            let (low, high) = (a.min(b), a.max(b));
            if low == high || self.0[high as usize].compare_exchange(0, high - low, Relaxed, Relaxed).is_ok() {
                return low;
            }
        }
    }

    #[inline]
    fn parent(self, row: u32) -> u32 {
        row - self.0[row as usize].load(Relaxed)
    }

    /// A row that was the first of `row`'s set during the call. It halves the path on the way.
    pub fn root(self, mut row: u32) -> u32 {
        loop {
            let above = self.parent(row);
            let next = if above == row { row } else { self.parent(above) };
            if next == above {
                return above;
            }
            self.0[row as usize].store(row - next, Relaxed);
            row = next;
        }
    }
}
