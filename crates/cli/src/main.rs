//! Vector search from the command line, on a GPU or CPU.
fn main() {}
