// The twins of PTX instructions. Each takes its instruction's operands in order; `compile/ptx.rs` says which is whose.

WL_INLINE size_t __cvta_generic_to_shared(const void* p) { return (const char*)p - wl_block.shared; }
WL_INLINE wl_u64 wl_pair(unsigned low, unsigned high) { return wl_u64(high) << 32 | low; }
template <class T> WL_INLINE void wl_unpack(wl_u128 words, T& a, T& b, T& c, T& d) {
  a = wl_cast<T>(unsigned(words)), b = wl_cast<T>(unsigned(words >> 32));
  c = wl_cast<T>(unsigned(words >> 64)), d = wl_cast<T>(unsigned(words >> 96));
}

WL_INLINE void wl_ptx_half_to_float(float& out, unsigned short bits) {
  typedef short Halves __attribute__((vector_size(16)));
  out = __builtin_ia32_vcvtph2ps(Halves{short(bits)})[0];
}

WL_INLINE void wl_ptx_pack_halves(unsigned& out, float high, float low) {
  typedef float Floats __attribute__((vector_size(16)));
  const auto halves = __builtin_ia32_vcvtps2ph(Floats{low, high}, 0);
  out = (low != low ? 0x7fffu : halves[0] & 0xffffu) | (high != high ? 0x7fffu : halves[1] & 0xffffu) << 16;
}

WL_INLINE void wl_ptx_prefetch(const void*) {}

WL_INLINE void wl_ptx_copy_async(unsigned shared, const void* global, unsigned size, unsigned source_size = ~0u) {
  wl_copy_async(wl_block.shared + shared, global, size, source_size == ~0u ? size : source_size);
}

WL_INLINE void wl_ptx_load_matrices(unsigned& a, unsigned& b, unsigned& c, unsigned& d, unsigned shared) {
  wl_unpack(wl_load_matrices(wl_block.shared + shared), a, b, c, d);
}

template <auto multiply, class T>
WL_INLINE void wl_ptx_multiply(T& d0, T& d1, T& d2, T& d3, unsigned a0, unsigned a1, unsigned a2, unsigned a3,
                               unsigned b0, unsigned b1, T c0, T c1, T c2, T c3) {
  const wl_u64 low = wl_pair(wl_cast<unsigned>(c0), wl_cast<unsigned>(c1));
  const wl_u64 high = wl_pair(wl_cast<unsigned>(c2), wl_cast<unsigned>(c3));
  wl_unpack(multiply(wl_pair(a0, a1), wl_pair(a2, a3), wl_pair(b0, b1), low, high), d0, d1, d2, d3);
}

// A negative byte of `a` is 256 less than it is as an unsigned one.
WL_INLINE wl_u128 wl_multiply_signed_bytes(wl_u64 a_low, wl_u64 a_high, wl_u64 b, wl_u64 c_low, wl_u64 c_high) {
  const wl_u64 ones = 0x0101010101010101;
  unsigned d[4], excess[4];
  wl_unpack(wl_multiply_bytes(a_low, a_high, b, c_low, c_high), d[0], d[1], d[2], d[3]);
  wl_unpack(wl_multiply_bytes(a_low >> 7 & ones, a_high >> 7 & ones, b, 0, 0), excess[0], excess[1], excess[2], excess[3]);
  for (int i = 0; i < 4; i++) d[i] -= 256 * excess[i];
  return wl_u128(wl_pair(d[2], d[3])) << 64 | wl_pair(d[0], d[1]);
}

template <unsigned kFlags, size_t kBytes, class T> WL_INLINE void wl_ptx_load(T& out, const void* p) {
  static_assert(sizeof(T) == kBytes);
  out = wl_update<T>(p, 0, 0, kWlLoad | kFlags);
}

template <unsigned kFlags, size_t kBytes, class T> WL_INLINE void wl_ptx_store(const void* p, T value) {
  static_assert(sizeof(T) == kBytes);
  wl_update<T>(p, value, 0, kWlStore | kFlags);
}

WL_INLINE void wl_ptx_select(unsigned& out, unsigned yes, unsigned no, bool which) { out = which ? yes : no; }

WL_INLINE void wl_ptx_init_barrier(unsigned barrier, unsigned count) { wl_init_barrier(wl_block.shared + barrier, count); }
WL_INLINE void wl_ptx_arrive(unsigned barrier, unsigned bytes = 0) { wl_arrive(wl_block.shared + barrier, bytes); }
WL_INLINE void wl_ptx_arrive_after_copies(unsigned barrier) { wl_arrive_after_copies(wl_block.shared + barrier); }

WL_INLINE void wl_ptx_try_wait(bool& ended, unsigned barrier, unsigned parity) {
  wl_wait_for_phase(wl_block.shared + barrier, parity);
  ended = true;
}

WL_INLINE void wl_ptx_copy_tile(unsigned tile, const void* map, unsigned byte, unsigned row, unsigned barrier) {
  wl_copy_tile(wl_block.shared + tile, map, byte, row, wl_block.shared + barrier);
}

// It is given only the first and last of the sums, which must be one array.
template <class Sum> WL_INLINE void wl_ptx_multiply_tiles(Sum& first, Sum& last, wl_u64 a, wl_u64 b, bool adds) {
  for (int at = 0; !adds && at < 64; at++) (&first)[at] = 0;
  wl_multiply_tiles(&first + 63 == &last ? &first : nullptr, a, b, __is_same(Sum, float));
}

template <unsigned kPending> WL_INLINE void wl_ptx_wait_for_products() {
  static_assert(kPending == 0, "the emulator waits only for all of a thread's wgmmas");
  wl_wait_for_products();
}
