//! Devices, buffers, a memory pool and kernel launches for GPU programs.
