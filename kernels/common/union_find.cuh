// Sets of rows, which any number of threads join at once. `union_find.rs` owns the memory, and is the same on a CPU.
// A row holds how far below it its parent is, and a root holds 0. A parent is always a lower row of the same set, so a
// set's root is its first row, whatever the order of the joins.
// Ordering: every access is atomic, and no other data is read on the strength of one. A stale link still leads to a lower
//   row of the set, and only the compare-and-swap, which sees the latest value, changes a root.
#pragma once
#include "common/ptx.cuh"

struct UnionFind {
  u32* links;

  __device__ u32 parent(u32 row) const { return row - load_relaxed(links + row); }

  // A row that was the root of `row`'s set during the call. It halves the path on the way.
  __device__ u32 root(u32 row) const {
    for (u32 above; (above = parent(row)) != row;) {
      const u32 next = parent(above);
      if (next == above) return above;
      store_relaxed(links + row, row - next);
      row = next;
    }
    return row;
  }

  // Returns a row of the joined set. Passed as `a` to the next call, it makes a join that changes nothing cost one load.
  __device__ u32 join(u32 a, u32 b) const {
    if (parent(b) == a) return a;
    while (true) {
      a = root(a), b = root(b);
      const u32 low = min(a, b), high = max(a, b);
      if (low == high || atomicCAS(links + high, 0u, high - low) == 0) return low;
    }
  }
};
