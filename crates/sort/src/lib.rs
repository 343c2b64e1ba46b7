//! Scan, radix sort and top-k on a GPU or CPU.
