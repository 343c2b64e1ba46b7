// Walking two rows side by side, alone or as a warp.
#pragma once
#include "sparse/distance/rows.cuh"
#include "sparse/distance/compensated_sum.cuh"

struct Pair {
  const Rows &a, &b;
  u64 a_begin, a_end, b_begin, b_end;
  bool as_warp;

  __device__ Pair(const Rows& a, u64 i, const Rows& b, u64 j, bool as_warp)
      : a(a),
        b(b),
        a_begin(a.offsets[i]),
        a_end(a.offsets[i + 1]),
        b_begin(b.offsets[j]),
        b_end(b.offsets[j + 1]),
        as_warp(as_warp) {}

  // Where this lane's part of `total` items starts, or with `ahead` 1, where it ends.
  __device__ u64 part(u64 total, u32 ahead) const {
    return as_warp ? total * (lane_id() + ahead) / kWarp : total * ahead;
  }

  // The position in each row after `steps` of their merge, moved on if it would part a shared column.
  __device__ void split(u64 steps, u64& i, u64& j) const {
    u64 low = steps - min(steps, b_end - b_begin), high = min(steps, a_end - a_begin);
    while (low < high) {
      const u64 middle = (low + high) / 2;
      if (a.columns[a_begin + middle] <= b.columns[b_begin + steps - middle - 1]) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    i = a_begin + low, j = b_begin + steps - low;
    if (i > a_begin && j < b_end && a.columns[i - 1] == b.columns[j]) ++j;
  }

  // Visits this lane's part of the columns that either row has.
  template <typename Visit>
  __device__ void each_of_union(Visit visit) const {
    const u64 total = a_end - a_begin + b_end - b_begin;
    u64 i, j, i_end, j_end;
    split(part(total, 0), i, j);
    split(part(total, 1), i_end, j_end);
    while (i < i_end || j < j_end) {
      const u64 left = i < i_end ? a.columns[i] : ~u64(0), right = j < j_end ? b.columns[j] : ~u64(0);
      const f64 x = left <= right ? a.values[i++] : T(0), y = right <= left ? b.values[j++] : T(0);
      visit(x, y);
    }
  }

  // Visits this lane's part of the first row's columns, however long the second row is.
  template <typename Visit>
  __device__ void each_of_first(Visit visit) const {
    u64 j = b_begin;
    for (u64 i = a_begin + part(a_end - a_begin, 0); i < a_begin + part(a_end - a_begin, 1); ++i) {
      const u64 column = a.columns[i];
      for (u64 high = b_end; j < high && b.columns[j] < column;) {
        const u64 middle = (j + high) / 2;
        if (b.columns[middle] < column) {
          j = middle + 1;
        } else {
          high = middle;
        }
      }
      visit(f64(a.values[i]), j < b_end && b.columns[j] == column ? f64(b.values[j++]) : 0.0);
    }
  }

  __device__ f64 total(CompensatedSum sum) const {
    if (as_warp) sum.join_lanes();
    return sum.value();
  }

  template <typename Term>
  __device__ f64 sum(Term term) const {
    CompensatedSum own;
    each_of_union([&](f64 x, f64 y) { own.add(term(x, y)); });
    return total(own);
  }

  __device__ f64 greatest_difference() const {
    f64 most = 0;
    each_of_union([&](f64 x, f64 y) { most = fmax(most, fabs(x - y)); });
    return as_warp ? greatest_of_lanes(most) : most;
  }
};
