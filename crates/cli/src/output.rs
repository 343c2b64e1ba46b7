//! Standard output.

use std::io::{self, BufWriter, StdoutLock, Write};

use crate::Result;

/// Writes results. A reader that leaves early, as `head` does, is no error.
pub fn print(write: impl FnOnce(&mut BufWriter<StdoutLock>) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write to standard output: {cause}").into())
        }
        _ => Ok(()),
    }
}
