//! Exact and graph nearest-neighbour search on a GPU or CPU.
