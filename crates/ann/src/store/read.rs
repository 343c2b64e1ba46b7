//! Streaming in a safetensors file, and checking its checksums. Nothing in it is used until they all hold.

use std::collections::HashMap;
use std::io::Read;

use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use warpline_device::{Buffer, Resources};

use super::error::damaged;
use super::{CHECKSUMS, CHUNK_BYTES, EXTRA, FileError, FileResult, HEADER_CHECKSUM, MAGIC, VERSION};

/// Some hundred times what an index of many segments needs.
const MAX_HEADER_BYTES: u64 = 1 << 22;
/// The tensors that are large, and that only the device needs.
const ON_DEVICE: [&str; 3] = ["vectors", "edges", "queries"];

pub(super) enum Bytes {
    Host(Vec<u8>),
    Device(Buffer<u8>),
}

pub(super) struct Tensor {
    pub dtype: Dtype,
    pub shape: Vec<usize>,
    pub bytes: Bytes,
}

/// What a file held.
pub(super) struct Loaded {
    pub values: HashMap<String, String>,
    pub tensors: HashMap<String, Tensor>,
}

struct Input<'a> {
    reader: &'a mut dyn Read,
    position: u64,
    /// How far the file is known to have to go.
    needed: u64,
}

impl Input<'_> {
    /// Appends `len` bytes to `room`, which grows only as they arrive.
    fn append(&mut self, len: usize, room: &mut Vec<u8>) -> FileResult<()> {
        self.needed = self.needed.max(self.position + len as u64);
        let found = self.reader.take(len as u64).read_to_end(room)?;
        self.position += found as u64;
        if found < len { Err(FileError::Truncated { found: self.position, needed: self.needed }) } else { Ok(()) }
    }
}

/// Whether these bytes could be the start of an index.
pub(super) fn has_magic(start: &[u8]) -> bool {
    start.get(8..).is_some_and(|text| text.starts_with(MAGIC.as_bytes()))
}

/// Reads exactly the bytes of one index. If `file_len` is known, they must be that many.
pub(super) fn read(res: &Resources, reader: &mut dyn Read, file_len: Option<u64>) -> FileResult<Loaded> {
    let mut input = Input { reader, position: 0, needed: 0 };
    let header = read_header(&mut input)?;
    let (names, total) = (header.offset_keys(), header.data_len());
    let size = |info: &TensorInfo| info.data_offsets.1 - info.data_offsets.0;
    let size_of = |name: &str| header.info(name).map(size);
    let names = match &names[..] {
        [first, names @ .., last] if first == HEADER_CHECKSUM && last == CHECKSUMS => names,
        _ => return Err(damaged("its first and last tensors are not its checksums")),
    };
    if size_of(HEADER_CHECKSUM) != Some(8) || size_of(CHECKSUMS) != Some(4 * names.len()) {
        return Err(damaged("it does not have a checksum for each tensor"));
    }
    input.needed = (input.position - 8).saturating_add(total as u64);
    match file_len {
        Some(found) if found < input.needed => return Err(FileError::Truncated { found, needed: input.needed }),
        Some(found) if found > input.needed => {
            return Err(damaged(format!("{} bytes follow its end", found - input.needed)));
        }
        _ => {}
    }

    let (mut tensors, mut checksums, mut room) =
        (HashMap::new(), Vec::new(), Vec::with_capacity(CHUNK_BYTES.min(total)));
    for (name, info) in names.iter().filter_map(|name| Some((name, header.info(name)?))) {
        let (len, mut checksum) = (size(info), crc32fast::Hasher::new());
        let on_device =
            !name.starts_with(EXTRA) && name.rsplit('.').next().is_some_and(|last| ON_DEVICE.contains(&last));
        let mut bytes =
            if on_device { Bytes::Device(Buffer::with_capacity(res, len)?) } else { Bytes::Host(Vec::new()) };
        for start in (0..len).step_by(CHUNK_BYTES) {
            res.report("loading", info.data_offsets.0 + start, total)?;
            room.clear();
            input.append(CHUNK_BYTES.min(len - start), &mut room)?;
            checksum.update(&room);
            match &mut bytes {
                Bytes::Host(bytes) => bytes.extend_from_slice(&room),
                Bytes::Device(bytes) => bytes.extend_from_host(res, &room)?,
            }
        }
        checksums.push(checksum.finalize().to_le_bytes());
        tensors.insert(name.clone(), Tensor { dtype: info.dtype, shape: info.shape.clone(), bytes });
    }
    room.clear();
    input.append(4 * names.len(), &mut room)?;
    if let Some(at) = checksums.iter().zip(room.as_chunks().0).position(|(found, stored)| found != stored) {
        return Err(damaged(format!("the checksum of the tensor {} does not match", names[at])));
    }
    Ok(Loaded { values: header.metadata().clone().unwrap_or_default(), tensors })
}

/// Also reads the header's checksum, which comes before the version so that a damaged one is not taken for a newer.
fn read_header(input: &mut Input) -> FileResult<Metadata> {
    let mut bytes = Vec::new();
    match input.append(8 + MAGIC.len(), &mut bytes) {
        Ok(()) if has_magic(&bytes) => {}
        Err(FileError::Truncated { .. }) | Ok(()) => return Err(FileError::NotAnIndex),
        Err(error) => return Err(error),
    }
    let len = u64::from_le_bytes(bytes.as_chunks().0[0]);
    if !(MAGIC.len() as u64..=MAX_HEADER_BYTES).contains(&len) {
        return Err(damaged(format!("its header cannot be {len} bytes long")));
    }
    input.append(len as usize - MAGIC.len() + 8, &mut bytes)?;
    let (header, checksum) = bytes.split_at(bytes.len() - 8);
    if u64::from(crc32fast::hash(header)).to_le_bytes() != checksum {
        return Err(damaged("the checksum of its header does not match"));
    }
    // The rest of a newer header may not parse.
    let digits = header[8 + MAGIC.len()..].split(|&byte| byte == b'"').next();
    match digits.and_then(|digits| str::from_utf8(digits).ok()?.parse().ok()) {
        Some(1..=VERSION) => {
            serde_json::from_slice(&header[8..]).map_err(|cause| damaged(format!("its header is invalid ({cause})")))
        }
        Some(found) if found > VERSION => Err(FileError::NewerVersion { found }),
        _ => Err(damaged("it has no format version")),
    }
}
