// pivot_words: each row's word, from its key and its group's pivot, and whether it starts a group. One thread for each row.
// A row outside the groups starts one, and has the word 0. Every lane stays to the end, since a warp shares long keys.
#include "sort/reduce/keys.cuh"
#include "sort/wide/keys.cuh"
#include "sort/wide/pivot.cuh"

extern "C" __global__ void pivot_words(const PivotWordsParams p) {
  const u64 i = thread_in_grid();
  const WideKeys keys(p.keys);
  const Offsets groups = {p.groups, p.group_width};
  const bool is_grouped = i >= groups[0] && i < groups[p.group_count];
  KeyPair pair = {keys, keys, {0, 0}, {0, 0}};
  u64 first = i, depth = 0;
  bool is_valid = false, is_pivot = false;
  if (is_grouped) {
    const u64 group = partition_point(p.group_count, [&](u64 at) { return groups[at + 1] <= i; });
    first = groups[group];
    depth = p.depths[i];
    const u64 pivot = first + (((depth + 1) * 0x9e3779b97f4a7c15ull >> 32) * (groups[group + 1] - first) >> 32);
    is_valid = keys.is_valid(p.rows[i]);
    is_pivot = pivot == i;
    if (is_valid) pair.a = keys[p.rows[i]], pair.b = keys[p.rows[pivot]];
  }
  const u64 end = min(min(pair.a.len, pair.b.len), depth + kLongestPrefix);
  const u64 at = pair.mismatch(is_pivot ? end : depth, end);
  if (i >= p.len) return;
  const u64 word = is_valid ? pivot_word(u32(at - depth), pair.is_less(at), keys.word(pair.a, at), pair.a.len - at) : 0;
  p.words[i] = u64(is_grouped && is_valid != bool(p.nulls_high)) << 63 | word;
  p.starts[i] = i == first;
}
