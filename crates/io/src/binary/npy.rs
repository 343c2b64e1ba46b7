//! NumPy's `.npy`: a magic string, a version, a length, a Python dictionary, then the values.

use super::{Array, Layout, Order, Source};
use crate::Result;
use crate::format::Scalar;
use crate::input::Input;

const MAGIC: &[u8; 6] = b"\x93NUMPY";
/// The header of a plain array takes about 128 bytes.
const MAX_HEADER_BYTES: u64 = 1 << 20;
const DAMAGED: &str = "the .npy header is damaged: it needs 'descr', 'fortran_order' and 'shape'; save the array again";

/// What an array of one dimension stands for.
#[derive(Clone, Copy)]
pub(crate) enum Flat {
    Row,
    Column,
}

impl<'a> Array<'a> {
    pub fn npy(input: Input<'a>, flat: Flat) -> Result<Self> {
        let mut source = Source::new(input);
        source.require_header(12)?;
        let [magic @ .., major, minor] = source.next::<8>()?;
        if magic.starts_with(b"PK") {
            return Err(source.invalid("this is a zip or .npz archive; save one array with numpy.save"));
        } else if &magic != MAGIC {
            return Err(
                source.invalid("this is not a .npy file: it lacks NumPy's magic string; save it with numpy.save")
            );
        }
        let (start, length) = match major {
            1 => (10, u64::from(u16::from_le_bytes(source.next()?))),
            2 | 3 => (12, u64::from(u32::from_le_bytes(source.next()?))),
            _ => return Err(source.invalid(format!(".npy version {major}.{minor} is not supported; 1 to 3 are"))),
        };
        source.require_header(start + length)?;
        if length > MAX_HEADER_BYTES {
            return Err(source.invalid(format!("a header of {length} bytes is too long for an array of numbers")));
        }
        let mut header = vec![0; length as usize];
        source.fill(&mut header)?;
        let layout = parse(&String::from_utf8_lossy(&header), flat).map_err(|reason| source.invalid(reason))?;
        source.require_values(&layout, source.size - start - length, "its header is wrong")?;
        Ok(Self { source, layout })
    }
}

/// The header of a matrix in row order, padded as NumPy pads it.
pub(crate) fn header(descr: &str, rows: usize, columns: usize) -> Vec<u8> {
    let dictionary = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({rows}, {columns}), }}");
    let length = (10 + dictionary.len() + 1).next_multiple_of(64) - 10;
    let padded = format!("{dictionary:<0$}\n", length - 1);
    [MAGIC, &[1, 0][..], &(length as u16).to_le_bytes(), padded.as_bytes()].concat()
}

fn parse(header: &str, flat: Flat) -> Result<Layout, String> {
    let header = header.replace('"', "'").replace(char::is_whitespace, "");
    let after = |key: &str| header.split_once(&format!("'{key}':")).map(|(_, rest)| rest).ok_or(DAMAGED);

    let descr = after("descr")?;
    if descr.starts_with('[') {
        return Err("the array has named fields; save the numbers alone, as a plain array".into());
    }
    let descr = between(descr, '\'', '\'')?;
    let order = match after("fortran_order")? {
        rest if rest.starts_with("True") => Order::Columns,
        rest if rest.starts_with("False") => Order::Rows,
        _ => return Err(DAMAGED.into()),
    };
    let shape = between(after("shape")?, '(', ')')?;
    // Python 2 wrote long integers with an L.
    let sizes = shape.split_terminator(',').map(|size| size.trim_end_matches('L').parse());
    let sizes: Vec<usize> =
        sizes.collect::<Result<_, _>>().map_err(|_| format!("the header's shape ({shape}) is not a list of sizes"))?;
    let (rows, columns) = match (&sizes[..], flat) {
        (&[rows, columns], _) => (rows, columns),
        (&[len], Flat::Row) => (1, len),
        (&[len], Flat::Column) => (len, 1),
        _ => {
            let (count, shape) = (sizes.len(), shape.replace(',', ", "));
            return Err(format!("the array has {count} dimensions, shape ({shape}); reshape it to (rows, columns)"));
        }
    };
    let big_endian = descr.starts_with('>') || (!descr.starts_with('<') && cfg!(target_endian = "big"));
    Ok(Layout { rows, columns, scalar: scalar(descr)?, order, big_endian })
}

fn between(text: &str, open: char, close: char) -> Result<&str, &'static str> {
    Ok(text.strip_prefix(open).and_then(|rest| rest.split_once(close)).ok_or(DAMAGED)?.0)
}

fn scalar(descr: &str) -> Result<Scalar, String> {
    Ok(match descr.trim_start_matches(['<', '>', '|', '=']) {
        "f2" => Scalar::F16,
        "f4" => Scalar::F32,
        "f8" => Scalar::F64,
        "u1" | "b1" => Scalar::U8,
        "u2" => Scalar::U16,
        "u4" => Scalar::U32,
        "u8" => Scalar::U64,
        "i1" => Scalar::I8,
        "i2" => Scalar::I16,
        "i4" => Scalar::I32,
        "i8" => Scalar::I64,
        "O" => {
            return Err("the array holds pickled Python objects; join its rows with numpy.stack and save that".into());
        }
        other => {
            let kind = match other.chars().next() {
                Some('c') => "complex numbers",
                Some('U' | 'S') => "strings",
                _ => "an unsupported type",
            };
            return Err(format!("the array holds {kind} (dtype '{descr}'); convert it with .astype('float32')"));
        }
    })
}
