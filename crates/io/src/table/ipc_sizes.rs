//! The sizes that an Arrow IPC file declares. Its decoder allocates them unchecked, and a false one would end the process.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use arrow_ipc::reader::read_footer_length;
use arrow_ipc::{root_as_footer, root_as_message};

pub(super) const FILE_MAGIC: &[u8] = b"ARROW1";
/// The footer's length, and the magic again.
const TRAILER: u64 = 10;

pub(super) fn check_sizes(file: &File) -> io::Result<()> {
    let file = Bytes { file, len: file.metadata()?.len() };
    if file.read(0, FILE_MAGIC.len() as u64)? != FILE_MAGIC {
        let mut next = Some(0);
        while let Some(at) = next.filter(|&at| at < file.len) {
            next = file.check_message(at, None)?;
        }
        return Ok(());
    }
    let trailer_at = file.len.saturating_sub(TRAILER);
    let footer_len = read_footer_length(file.array(trailer_at)?).map_err(io::Error::other)? as u64;
    let footer = file.read(trailer_at.saturating_sub(footer_len), footer_len)?;
    let footer = root_as_footer(&footer).map_err(|cause| io::Error::other(cause.to_string()))?;
    for block in footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten() {
        let body_at = file.end_of(block.offset() as u64, block.metaDataLength() as u64)?;
        file.end_of(body_at, block.bodyLength() as u64)?;
        file.check_message(block.offset() as u64, Some(body_at))?;
    }
    Ok(())
}

struct Bytes<'a> {
    file: &'a File,
    len: u64,
}

impl Bytes<'_> {
    /// Returns where the next message starts, unless this one ends a stream.
    fn check_message(&self, at: u64, body_at: Option<u64>) -> io::Result<Option<u64>> {
        // Since Arrow 0.15, a marker comes before the length.
        let at = if self.array(at)? == [0xff; 4] { at + 4 } else { at };
        let len = u64::from(u32::from_le_bytes(self.array(at)?));
        if len == 0 {
            return Ok(None);
        }
        let (message, body_at) = (self.read(at + 4, len)?, body_at.unwrap_or(at + 4 + len));
        let message = root_as_message(&message).map_err(|cause| io::Error::other(cause.to_string()))?;
        let batch = message.header_as_record_batch().or_else(|| message.header_as_dictionary_batch()?.data());
        let packed = batch.filter(|batch| batch.compression().is_some()).and_then(|batch| batch.buffers());
        for buffer in packed.into_iter().flatten().filter(|buffer| buffer.length() != 0) {
            let unpacked = i64::from_le_bytes(self.array(self.end_of(body_at, buffer.offset() as u64)?)?);
            if Vec::<u8>::new().try_reserve_exact(unpacked.max(0) as usize).is_err() {
                return Err(io::Error::other(format!("a buffer claims {unpacked} bytes, more than memory holds")));
            }
        }
        self.end_of(body_at, message.bodyLength() as u64).map(Some)
    }

    fn end_of(&self, at: u64, len: u64) -> io::Result<u64> {
        let end = at.checked_add(len).filter(|&end| end <= self.len);
        end.ok_or_else(|| io::Error::other(format!("{len} bytes from byte {at} pass its end")))
    }

    fn read(&self, at: u64, len: u64) -> io::Result<Vec<u8>> {
        self.end_of(at, len)?;
        let (mut file, mut bytes) = (self.file, vec![0; len as usize]);
        file.seek(SeekFrom::Start(at)).and_then(|_| file.read_exact(&mut bytes)).map(|()| bytes)
    }

    fn array<const N: usize>(&self, at: u64) -> io::Result<[u8; N]> {
        self.read(at, N as u64).map(|bytes| std::array::from_fn(|i| bytes[i]))
    }
}
