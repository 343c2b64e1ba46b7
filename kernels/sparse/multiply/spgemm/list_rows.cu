// list_rows: puts each row that has terms on the list of the method that will find its columns. One thread for each row.
// Needs `lengths` zeroed.
#include "sparse/multiply/spgemm/terms.cuh"

constexpr u32 kHashed = 0, kMarked = 1, kSorted = 2, kNone = 3;
constexpr u32 kEntryCost = 8;  // In terms.

extern "C" __global__ void list_rows(const ListRowsParams p) {
  const Indices offsets = {p.a_offsets, p.wide};
  const u64 row = thread_in_grid();
  u32 method = kNone;
  if (row < p.rows) {
    const u64 first = offsets[row], end = offsets[row + 1], terms = p.terms_before[end] - p.terms_before[first];
    const u64 work = terms + kEntryCost * (end - first);
    method = terms == 0 ? kNone : work <= p.most_hashed ? kHashed : work <= p.most_marked ? kMarked : kSorted;
  }
  u64* const lists[] = {p.hashed, p.marked, p.sorted};
#pragma unroll
  for (u32 list = 0; list < kNone; ++list) {
    const u64 position = reserve_slots(p.lengths + list, method == list);
    if (method == list) lists[list][position] = row;
  }
}
