//! `.safetensors`: a u64 length, that much JSON, then the tensors, little-endian and in row order.

use std::io::{BufReader, Read};

use safetensors::Dtype;
use safetensors::tensor::Metadata;

use super::archive::Member;
use super::npy_header::Header;
use crate::input::Input;

const LENGTH_BYTES: u64 = 8;
/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;

/// Describes each tensor as NumPy would.
pub(super) fn members(input: &Input) -> Result<Vec<Member>, String> {
    let (mut reader, mut length) = (BufReader::new(&input.file), [0; LENGTH_BYTES as usize]);
    let length = reader.read_exact(&mut length).map_or(u64::MAX, |()| u64::from_le_bytes(length));
    if length > MAX_HEADER_BYTES {
        return Err("this is not a .safetensors file: it does not start with the length of a header".into());
    }
    let metadata: Metadata = serde_json::from_reader(reader.take(length))
        .map_err(|cause| format!("this is not a .safetensors file, or its header is truncated ({cause})"))?;
    let start = LENGTH_BYTES + length;
    let promised = start.saturating_add(metadata.data_len() as u64);
    if promised != input.size {
        let cause = if promised > input.size { "is truncated" } else { "has data after its last tensor" };
        return Err(format!("the header promises {promised} bytes but the file holds {}; it {cause}", input.size));
    }
    let mut members = Vec::from_iter(metadata.tensors().into_iter().map(|(name, tensor)| {
        let header = Header { descr: descr(tensor.dtype), fortran_order: false, shape: tensor.shape.clone(), bytes: 0 };
        let (first, end) = tensor.data_offsets;
        Member { name, header, position: start + first as u64, size: (end - first) as u64 }
    }));
    members.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(members)
}

fn descr(dtype: Dtype) -> String {
    let kind = match dtype {
        Dtype::BOOL => 'b',
        Dtype::BF16 => 'V',
        Dtype::C64 => 'c',
        Dtype::F16 | Dtype::F32 | Dtype::F64 => 'f',
        Dtype::I8 | Dtype::I16 | Dtype::I32 | Dtype::I64 => 'i',
        Dtype::U8 | Dtype::U16 | Dtype::U32 | Dtype::U64 => 'u',
        other => return other.to_string(),
    };
    format!("<{kind}{}", dtype.bitsize() / 8)
}
