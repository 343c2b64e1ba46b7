//! Stream ordering of the uses of one buffer across streams.
//!
//! Nothing is recorded while a buffer stays on one stream. When another stream arrives, an event goes at the present
//! end of each stream that used the buffer. That covers the uses, because their borrows have ended and so they are
//! already queued.

use std::sync::{OnceLock, PoisonError, RwLock};

use super::{GpuEvent, GpuStream};
use crate::Result;

pub(crate) struct StreamOrder {
    /// The stream that the memory came from and goes back to.
    pub home: &'static GpuStream,
    /// The stream of the last write.
    writer: &'static GpuStream,
    readers: OnceLock<Box<RwLock<Readers>>>,
}

/// The streams, other than the writer's, that have read since the last write.
#[derive(Default)]
struct Readers {
    streams: Vec<&'static GpuStream>,
    /// Follows the last write. All readers wait for this one event, so none waits for another.
    written: Option<GpuEvent>,
}

impl StreamOrder {
    pub fn new(home: &'static GpuStream) -> Self {
        Self { home, writer: home, readers: OnceLock::new() }
    }

    /// Orders later work on `stream` after the last write.
    pub fn before_read(&self, stream: &'static GpuStream) -> Result<()> {
        if stream.index == self.writer.index {
            return Ok(());
        }
        let readers = self.readers.get_or_init(Box::default);
        let has_waited = |readers: &Readers| readers.streams.iter().any(|reader| reader.index == stream.index);
        if has_waited(&readers.read().unwrap_or_else(PoisonError::into_inner)) {
            return Ok(());
        }
        let mut readers = readers.write().unwrap_or_else(PoisonError::into_inner);
        if !has_waited(&readers) {
            let written = match &mut readers.written {
                Some(event) => event,
                none => none.insert(self.writer.record_new()?),
            };
            stream.wait(written)?;
            readers.streams.push(stream);
        }
        Ok(())
    }

    /// Orders later work on `stream` after every earlier use.
    pub fn before_write(&mut self, stream: &'static GpuStream) -> Result<()> {
        self.wait_for_users(stream)?;
        self.readers.take();
        self.writer = stream;
        Ok(())
    }

    /// Orders later work on the home stream after every use, or else stops all later work on the GPU.
    #[inline]
    pub fn before_free(&mut self) {
        let stayed_home = std::ptr::eq(self.writer, self.home) && self.readers.get().is_none();
        if !stayed_home && let Err(error) = self.wait_for_users(self.home) {
            self.home.context.fail(error);
        }
    }

    fn wait_for_users(&self, stream: &GpuStream) -> Result<()> {
        stream.wait_for(self.writer)?;
        let Some(readers) = self.readers.get() else { return Ok(()) };
        let readers = readers.read().unwrap_or_else(PoisonError::into_inner);
        readers.streams.iter().try_for_each(|reader| stream.wait_for(reader))
    }
}
