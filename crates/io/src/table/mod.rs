//! Vectors in a column of a Parquet or Arrow IPC file.

mod batch;
mod columns;
mod ipc;
mod ipc_sizes;
mod parquet;

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use crate::format::TableFormat;
use crate::input::Input;
use crate::shards::Piece;
use crate::{Error, Result, VectorReader};

pub(crate) fn open<'a>(path: &'a Path, format: TableFormat, reader: &VectorReader) -> Result<Vec<Piece<'a>>> {
    let input = Input::open(path)?;
    guarded(path, || match format {
        TableFormat::Parquet => parquet::open(input, reader),
        TableFormat::Ipc => ipc::open(input, reader),
    })
}

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Whether a panic on this thread would become an error, so that a panic hook need not report it.
#[doc(hidden)]
pub fn is_decoding() -> bool {
    IS_GUARDED.get()
}

/// The decoders panic on some damaged files.
fn guarded<T>(path: &Path, decode: impl FnOnce() -> Result<T>) -> Result<T> {
    IS_GUARDED.set(true);
    let outcome = catch_unwind(AssertUnwindSafe(decode));
    IS_GUARDED.set(false);
    outcome.unwrap_or_else(|_| Err(damaged(path, "its decoder gave up")))
}

fn damaged(path: &Path, cause: impl Display) -> Error {
    Error::in_file(
        path,
        format!("the file is damaged, truncated or of another format ({cause}); copy or write it again"),
    )
}
