//! The header of a `.npy`: a magic string, a version, a length, then a Python dictionary.

use std::io::Read;

use crate::format::Scalar;

const MAGIC: &[u8; 6] = b"\x93NUMPY";
/// The header of a plain array takes about 128 bytes.
const MAX_HEADER_BYTES: u64 = 1 << 20;
const DAMAGED: &str = "the .npy header is damaged: it needs 'descr', 'fortran_order' and 'shape'; save the array again";
/// Stands for the list that describes an array of records.
const FIELDS: &str = "[...]";

#[derive(Clone)]
pub(crate) struct Header {
    /// NumPy's name for the type, such as `<f4`.
    pub descr: String,
    pub fortran_order: bool,
    pub shape: Vec<usize>,
    /// Where the values start.
    pub bytes: u64,
}

impl Header {
    /// Reads the start of a file of `size` bytes.
    pub fn read(reader: &mut impl Read, size: u64) -> Result<Self, String> {
        let mut position = 0;
        let mut next = |count: u64| {
            position += count;
            if position > size {
                return Err(format!("the file is truncated: it has {size} bytes and its header needs {position}"));
            }
            let mut bytes = vec![0; count.min(MAX_HEADER_BYTES) as usize];
            reader.read_exact(&mut bytes).map(|()| bytes).map_err(|cause| cause.to_string())
        };
        let start = next(8)?;
        if start.starts_with(b"PK") {
            return Err("this is a zip or .npz archive; save one array with numpy.save".into());
        } else if !start.starts_with(MAGIC) {
            return Err("this is not a .npy file: it lacks NumPy's magic string; save it with numpy.save".into());
        }
        let length = match start[6] {
            1 => next(2)?,
            2 | 3 => next(4)?,
            major => return Err(format!(".npy version {major}.{} is not supported; 1 to 3 are", start[7])),
        };
        let length = length.iter().rev().fold(0, |length, &byte| length << 8 | u64::from(byte));
        let dictionary = next(length)?;
        if length > MAX_HEADER_BYTES {
            return Err(format!("a header of {length} bytes is too long for an array of numbers"));
        }
        Self::parse(&String::from_utf8_lossy(&dictionary), position)
    }

    fn parse(dictionary: &str, bytes: u64) -> Result<Self, String> {
        let dictionary = dictionary.replace('"', "'").replace(char::is_whitespace, "");
        let after = |key: &str| dictionary.split_once(&format!("'{key}':")).map(|(_, rest)| rest).ok_or(DAMAGED);

        let descr = after("descr")?;
        let descr = if descr.starts_with('[') { FIELDS } else { between(descr, '\'', '\'')? }.to_owned();
        let fortran_order = match after("fortran_order")? {
            rest if rest.starts_with("True") => true,
            rest if rest.starts_with("False") => false,
            _ => return Err(DAMAGED.into()),
        };
        let sizes = between(after("shape")?, '(', ')')?;
        // Python 2 wrote long integers with an L.
        let shape =
            sizes.split_terminator(',').map(|size| size.trim_end_matches('L').parse()).collect::<Result<_, _>>();
        let shape = shape.map_err(|_| format!("the header's shape ({sizes}) is not a list of sizes"))?;
        Ok(Self { descr, fortran_order, shape, bytes })
    }

    /// The header of an array in row order, padded as NumPy pads it.
    pub fn encode(descr: &str, shape: &[usize]) -> Vec<u8> {
        let dictionary = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {}, }}", Self::tuple(shape));
        let length = (10 + dictionary.len() + 1).next_multiple_of(64) - 10;
        let padded = format!("{dictionary:<0$}\n", length - 1);
        [MAGIC, &[1, 0][..], &(length as u16).to_le_bytes(), padded.as_bytes()].concat()
    }

    /// A shape as Python writes it.
    pub fn tuple(shape: &[usize]) -> String {
        let sizes = Vec::from_iter(shape.iter().map(usize::to_string)).join(", ");
        format!("({sizes}{})", if shape.len() == 1 { "," } else { "" })
    }

    pub fn is_big_endian(&self) -> bool {
        self.descr.starts_with('>') || (!self.descr.starts_with('<') && cfg!(target_endian = "big"))
    }

    pub fn is_boolean(&self) -> bool {
        self.descr.ends_with("b1")
    }

    /// The type without its byte order, such as `f4`.
    pub fn code(&self) -> &str {
        self.descr.trim_start_matches(['<', '>', '|', '='])
    }

    /// Opens a message about the type.
    pub fn contents(&self) -> String {
        let kind = match self.code().chars().next() {
            Some('b') => "booleans",
            Some('c') => "complex numbers",
            Some('f' | 'F') => "floats",
            Some('U' | 'S') => "strings",
            Some('M' | 'm') => "times",
            Some('O') => "pickled Python objects",
            Some('[') => return "the array has named fields".into(),
            _ if self.code() == "V2" => "bf16 values",
            _ => "values of another type",
        };
        format!("the array holds {kind} (dtype '{}')", self.descr)
    }

    /// The error's advice is for an array that was to hold coordinates.
    pub fn scalar(&self) -> Result<Scalar, String> {
        let code = if self.code() == "b1" { "u1" } else { self.code() };
        Scalar::from_numpy(code).ok_or_else(|| {
            let remedy = match code.chars().next() {
                Some('c') => "save its .real and .imag side by side",
                Some('U' | 'S') => "strings can be ids, but vectors are numbers",
                Some('M' | 'm') => "subtract the earliest, and divide by a unit such as np.timedelta64(1, 'D')",
                Some('O') => "join its rows with numpy.stack and save that",
                Some('[') => "save the numbers alone, as a plain array",
                _ => "convert it to float32",
            };
            format!("{}; {remedy}", self.contents())
        })
    }
}

fn between(text: &str, open: char, close: char) -> Result<&str, &'static str> {
    Ok(text.strip_prefix(open).and_then(|rest| rest.split_once(close)).ok_or(DAMAGED)?.0)
}
