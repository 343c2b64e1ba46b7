// plan_partitions: turns each partition's digit counts into running totals down its chunks, and lists what its split
// will leave: a long bucket is a partition of the next round, and neighbouring short ones are joined into subarrays.
// One block for each partition that there may be, with a thread for each digit.
#include "common/scan.cuh"
#include "sort/segmented/work.cuh"

constexpr u32 kJoined = 1 << kJoinedClass;

// Returns the partition's count of this thread's digit.
template <typename Count>
__device__ inline Count accumulate(Count* counts, u32 chunks) {
  constexpr u32 kBatch = 32;
  Count total = 0;
  for (u32 first = 0; first < chunks; first += kBatch, counts += kBatch * kDigits) {
    u32 batch[kBatch];
#pragma unroll
    for (u32 i = 0; i < kBatch; ++i) batch[i] = first + i < chunks ? u32(counts[i * kDigits]) : 0;
#pragma unroll
    for (u32 i = 0; i < kBatch; ++i) {
      if (first + i < chunks) counts[i * kDigits] = total += batch[i];
    }
  }
  return total;
}

// Every thread must call this. Returns the length of the subarray that starts with this thread's bucket, or 0.
// Two subarrays in a row, with any long bucket between them, hold over `kJoined` rows, which bounds their number.
__device__ inline u32 join_buckets(u64 count, u32 longest_medium) {
  __shared__ u32 lens[kDigits];
  lens[threadIdx.x] = u32(min(count, u64(longest_medium) + 1));
  __syncthreads();
  if (threadIdx.x == 0) {
    u32 head = 0, joined = lens[0];
    for (u32 digit = 1; digit < kDigits; ++digit) {
      const u32 len = lens[digit];
      if (joined + len > kJoined) lens[head] = joined, head = digit, joined = 0;
      lens[digit] = 0;
      joined += len;
    }
    lens[head] = joined;
  }
  __syncthreads();
  return count > longest_medium ? 0 : lens[threadIdx.x];
}

extern "C" __global__ void __launch_bounds__(kDigits) plan_partitions(const SegmentedParams p) {
  __shared__ u64 warp_totals[kDigits / kWarp];
  const Round round(p, p.round), next(p, p.round + 1);
  if (blockIdx.x >= *round.partition_count) return;
  const Partition partition = round.partitions[blockIdx.x];
  const u64 count = with_digit_counts(p, [&](auto* counts) -> u64 {
    return accumulate(counts + u64(partition.first_chunk) * kDigits, partition.chunks);
  });
  const u64 start = partition.start + block_exclusive_sum(count, warp_totals).before;

  const bool splits_nulls = partition.bits > p.key_bits;
  const u32 null_digit = !p.nulls_first;
  const u64 differing_below = partition.shift() ? partition.differing << (64 - partition.shift()) : 0;
  const u32 bits_left = differing_below ? partition.shift() - __clzll(differing_below) : 0;
  const bool is_null = splits_nulls && threadIdx.x == null_digit;
  const bool is_one_bucket = __syncthreads_or(count == partition.len);
  const bool is_sorted = __syncthreads_or(count == partition.len && (is_null || bits_left == 0));

  // One bucket stays where it is, unless it is sorted and has yet to reach the output.
  const bool moves = is_sorted ? !is_output(p, partition.location) : !is_one_bucket;
  const u32 location = moves ? location_after(p, partition.location) : partition.location;
  if (threadIdx.x == 0) round.partitions[blockIdx.x].moves = moves;
  if (is_sorted || bits_left == 0) {
    if (threadIdx.x == 0 && !is_output(p, location)) next.add(partition.start, partition.len, 0, location);
    return;
  }

  if (is_null) {
    if (count && !is_output(p, location)) next.add(start, count, 0, location);
  } else if (count > p.longest_medium) {
    next.add(start, count, bits_left, location);
  }
  // Nulls are joined with nothing, as if they were too many.
  const u32 len = join_buckets(is_null ? ~u64(0) : count, p.longest_medium);
  add_subarrays(p, len ? max(size_class(len), kJoinedClass) : 0, Subarray::of(start, len, location));
}
