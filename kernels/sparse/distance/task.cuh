// What `pairwise` and `recompute` share: a task is one query against one chunk of rows.
#pragma once
#include "sparse/distance/index.cuh"

// The counters: of tickets, and of the tasks in each list.
constexpr u32 kTicket = 0, kDeferred = 1, kInexact = 2;

struct Task {
  Rows queries, rows;
  u64 query, chunk;
  u32 width;  // The rows in the chunk.
  T* out;     // The cell of the chunk's first row.

  // Tasks go through the queries first, so that the warps at work share a chunk's postings in the cache.
  __device__ Task(const PairwiseParams& p, u64 number)
      : queries(p.query_offsets, p.query_columns, p.query_values, p.query_statistics, p.query_rows, p.wide),
        rows(p.offsets, p.columns, p.values, p.statistics, p.rows, p.wide) {
    chunk = number / p.batch;
    const u64 line = number - chunk * p.batch;
    query = p.first_query + line;
    width = u32(min(p.rows - chunk * kChunk, u64(kChunk)));
    out = reinterpret_cast<T*>(p.out) + line * p.rows + chunk * kChunk;
  }
};
