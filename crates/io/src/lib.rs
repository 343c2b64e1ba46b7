//! Vector files, to and from host memory.
