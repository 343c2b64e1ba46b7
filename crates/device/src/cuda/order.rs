//! Ordering the uses of one buffer across streams.
//!
//! Nothing is recorded while a buffer stays on one stream. When another stream arrives, an event goes at the present
//! end of each stream that used the buffer. That covers the uses, because their borrows have ended and so they are
//! already queued.

use std::sync::{Arc, PoisonError, RwLock};

use super::stream::{Event, Stream};
use crate::Result;

pub(crate) struct StreamOrder {
    /// The stream that the memory came from and goes back to.
    home: Arc<Stream>,
    /// The stream of the last write, if that is not `home`.
    writer: Option<Arc<Stream>>,
    readers: RwLock<Readers>,
}

/// The streams, other than the writer's, that have read since the last write.
#[derive(Default)]
struct Readers {
    streams: Vec<Arc<Stream>>,
    /// Follows the last write. All readers wait for this one event, so none waits for another.
    written: Option<Event>,
}

impl StreamOrder {
    pub fn new(home: Arc<Stream>) -> Self {
        Self { home, writer: None, readers: RwLock::default() }
    }

    pub fn home(&self) -> &Arc<Stream> {
        &self.home
    }

    fn writer(&self) -> &Stream {
        self.writer.as_ref().unwrap_or(&self.home)
    }

    /// Orders later work on `stream` after the last write.
    pub fn before_read(&self, stream: &Arc<Stream>) -> Result<()> {
        let has_waited = |readers: &Readers| readers.streams.iter().any(|reader| reader.id == stream.id);
        if stream.id == self.writer().id || has_waited(&self.readers.read().unwrap_or_else(PoisonError::into_inner)) {
            return Ok(());
        }
        let mut readers = self.readers.write().unwrap_or_else(PoisonError::into_inner);
        if !has_waited(&readers) {
            let written = match &mut readers.written {
                Some(event) => event,
                none => none.insert(self.writer().record()?),
            };
            stream.wait(written)?;
            readers.streams.push(stream.clone());
        }
        Ok(())
    }

    /// Orders later work on `stream` after every earlier use.
    pub fn before_write(&mut self, stream: &Arc<Stream>) -> Result<()> {
        self.wait_for_users(stream)?;
        *self.readers.get_mut().unwrap_or_else(PoisonError::into_inner) = Readers::default();
        self.writer = (stream.id != self.home.id).then(|| stream.clone());
        Ok(())
    }

    /// Orders later work on the home stream after every use, or else stops all later work on the GPU.
    pub fn before_free(&mut self) {
        if let Err(error) = self.wait_for_users(&self.home) {
            self.home.context.fail(error);
        }
    }

    fn wait_for_users(&self, stream: &Stream) -> Result<()> {
        stream.wait_for(self.writer())?;
        let readers = self.readers.read().unwrap_or_else(PoisonError::into_inner);
        readers.streams.iter().try_for_each(|reader| stream.wait_for(reader))
    }
}
