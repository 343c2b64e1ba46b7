// filter_lists: lists the members of each list that a search may find, and writes their span and strips. They are its nodes
// in `mask`, and then any rows of a later segment in `later_mask`. A block serves one list, or one place of the padding.
#include "ann/distance/lists/schedule.cuh"
#include "ann/graph/search/mask.cuh"
#include "common/scan.cuh"

constexpr u32 kThreads = 128, kItems = 8;

// Whole block. Appends `first_id` plus each place of `span` whose row is in the mask, and returns the new end.
__device__ inline u32 append(Span span, const u32* rows, const u32* mask, u32 first_id, u32* members, u32 end) {
  __shared__ u32 warp_totals[kThreads / kWarp];
  for (u32 first = span.begin; first < span.end; first += kItems * kThreads) {
    const u32 own = first + threadIdx.x * kItems;
    u32 allowed = 0;
#pragma unroll
    for (u32 i = 0; i < kItems; i++) allowed |= u32(in_mask(mask, rows[min(own + i, span.end - 1)]) & (own + i < span.end)) << i;
    const BlockSum<u32> sum = block_exclusive_sum(u32(__popc(allowed)), warp_totals);
    for (u32 place = end + sum.before; allowed; allowed &= allowed - 1) members[place++] = first_id + own + __ffs(allowed) - 1;
    end += sum.total;
    __syncthreads();
  }
  return end;
}

extern "C" __global__ void __launch_bounds__(kThreads) filter_lists(const FilterListsParams p) {
  const u32 list = blockIdx.x;
  const auto span_of = [&](const u32* spans) { return spans && list < p.lists ? reinterpret_cast<const Span*>(spans)[list] : Span{0, 0}; };
  const Span nodes = span_of(p.spans), later = span_of(p.later_spans);
  Span allowed = {nodes.begin + later.begin, 0};
  allowed.end = append(nodes, p.node_rows, p.mask, 0, p.members, allowed.begin);
  allowed.end = append(later, p.later_rows, p.later_mask, p.first_later, p.members, allowed.end);
  if (threadIdx.x == 0 && list < p.lists) reinterpret_cast<Span*>(p.allowed_spans)[list] = allowed;
  if (threadIdx.x == 0) p.list_strips[list] = allowed.strips();
}
