// move_entries: a stable scatter of each entry's column, row and word by one digit of its column. One block for each
// tile; `starts` says where each tile's digits go, so no block waits for another.
// The first pass has no `rows`, and finds them from the offsets; with no `words`, each is the entry's position.
// The last pass has no `columns_out`, and adds each column's entries to the zeroed `lengths`. Its tiles end up sorted by
//   the whole column, so a run's last entry adds its end and its first subtracts its start: integers, in any order.
// The last tile's padding has the highest digit and the highest positions, so it ranks last and is never stored.
#include "sort/radix/ranking.cuh"
#include "sparse/matrix/entry_rows.cuh"

using Index = INDEX;
using Word = WORD;
constexpr u32 kThreads = THREADS;
constexpr u32 kItems = ITEMS;
constexpr u32 kRun = kWarp * kItems;
constexpr u32 kTile = kThreads * kItems;

struct Storage {
  Word words[kTile];
  Index columns[kTile];
  Index rows[kTile];
  Index out_minus_rank[kDigits];
  Ranking<kThreads / kWarp> ranking;
};
static_assert(sizeof(Storage) <= kTile * (sizeof(Word) + 2 * sizeof(Index)) + kThreads * 32 + 4096, "see shared_bytes");

template <bool kFull>
__device__ inline void move_tile(Storage& s, const MoveEntriesParams& p, u64 first, u32 count) {
  const auto indices = [](const u8* bytes) { return reinterpret_cast<const Index*>(bytes); };
  const auto digit = [&](Index column) { return u32(column >> p.shift) & p.mask; };
  const u32 own = warp_in_block() * kRun + lane_id();
  const auto load = [&](auto& items, const auto* from, auto padding) {
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) items[i] = kFull || own + i * kWarp < count ? (from + first + own)[i * kWarp] : padding;
  };

  Index columns[kItems], rows[kItems];
  Word words[kItems];
  load(columns, indices(p.columns), ~Index(0));
  if (p.words) {
    load(words, reinterpret_cast<const Word*>(p.words), Word(0));
  } else {
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) words[i] = Word(first + own + i * kWarp);
  }
  const Index out_start = threadIdx.x <= p.mask ? indices(p.starts)[u64(threadIdx.x) * gridDim.x + blockIdx.x] : 0;
  if (p.rows) {
    load(rows, indices(p.rows), Index(0));
  } else {
    const u64 run = min(warp_in_grid(), (p.entries - 1) / kRun);
    find_entry_rows(indices(p.offsets), indices(p.run_rows), run, s.rows + warp_in_block() * kRun, rows);
  }

  s.ranking.clear();
#pragma unroll
  for (u32 i = 0; i < kItems; ++i) s.ranking.count(digit(columns[i]));
  __syncthreads();
  const u32 digit_start = s.ranking.start_ranks(s.ranking.total());
  if (threadIdx.x < kDigits) s.out_minus_rank[threadIdx.x] = out_start - digit_start;
  __syncthreads();
#pragma unroll
  for (u32 i = 0; i < kItems; ++i) {
    // Without `opaque`, each entry's digit and counter would be kept in registers since the count.
    if (sizeof(Index) == 4) columns[i] = opaque(u32(columns[i]));
    const u32 rank = s.ranking.rank(digit(columns[i]));
    s.columns[rank] = columns[i], s.rows[rank] = rows[i], s.words[rank] = words[i];
  }
  __syncthreads();

#pragma unroll
  for (u32 i = 0; i < kItems; ++i) {
    const u32 rank = i * kThreads + threadIdx.x;
    if (!kFull && rank >= count) break;
    const Index column = s.columns[rank], out = s.out_minus_rank[digit(column)] + rank;
    reinterpret_cast<Index*>(p.rows_out)[out] = s.rows[rank];
    reinterpret_cast<Word*>(p.words_out)[out] = s.words[rank];
    if (p.columns_out) {
      reinterpret_cast<Index*>(p.columns_out)[out] = column;
      continue;
    }
    const bool starts_run = rank == 0 || s.columns[rank - 1] != column;
    const bool ends_run = rank + 1 == count || s.columns[rank + 1] != column;
    const Index change = Index(ends_run ? rank + 1 : 0) - (starts_run ? rank : 0);
    if (change) atomicAdd(reinterpret_cast<Index*>(p.lengths) + column, change);
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, BLOCKS) move_entries(const MoveEntriesParams p) {
  extern __shared__ u64 shared[];
  Storage& s = *reinterpret_cast<Storage*>(shared);
  const u64 first = u64(blockIdx.x) * kTile;
  if (p.entries - first >= kTile) {
    move_tile<true>(s, p, first, kTile);
  } else {
    move_tile<false>(s, p, first, u32(p.entries - first));
  }
}
