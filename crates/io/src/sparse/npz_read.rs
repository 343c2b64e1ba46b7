//! Reading SciPy's `.npz`: a zip archive of `.npy` arrays.

use std::fs::File;
use std::io::{BufReader, Read};

use bytemuck::pod_read_unaligned as value_of;
use zip::ZipArchive;

use super::{Reals, SparseMatrix};
use crate::Error;
use crate::binary::archive::is_sparse;
use crate::binary::npy_header::Header;
use crate::format::Scalar;
use crate::input::Input;

const REMEDY: &str = "save a matrix with scipy.sparse.save_npz";

struct Archive(ZipArchive<BufReader<File>>);

pub(super) fn read(input: Input<'_>) -> crate::Result<SparseMatrix> {
    let archive = ZipArchive::new(BufReader::new(input.file));
    let archive =
        archive.map_err(|cause| format!("this is not an .npz archive, or it is truncated ({cause}); {REMEDY}"));
    if archive.as_ref().is_ok_and(|archive| !is_sparse(archive)) {
        let reason = format!("this .npz holds dense arrays, and no sparse matrix's format and shape; {REMEDY}");
        return Err(Error::Extension { path: input.path.into(), reason });
    }
    archive.and_then(|archive| Archive(archive).matrix()).map_err(|reason| Error::in_file(input.path, reason))
}

impl Archive {
    fn matrix(&mut self) -> Result<SparseMatrix, String> {
        // The name is in bytes or in UTF-32.
        let format = String::from_iter(
            self.member("format")?.1.iter().take(64).filter(|&&byte| byte != 0).map(|&byte| char::from(byte)),
        );
        let shape = match self.indices("shape")?[..] {
            [rows, columns] => [rows as usize, columns as usize],
            ref sizes => {
                return Err(format!("the array has {} dimensions, but a matrix has 2; reshape it", sizes.len()));
            }
        };
        match &*format {
            "csr" => self.compressed(shape),
            "csc" => self.compressed([shape[1], shape[0]])?.transposed(),
            "coo" if self.0.index_for_name("coords.npy").is_some() => {
                let coords = self.indices("coords")?;
                let (rows, columns) = coords.split_at(coords.len() / 2);
                SparseMatrix::from_entries(rows, columns, &self.values()?, shape)
            }
            "coo" => SparseMatrix::from_entries(&self.indices("row")?, &self.indices("col")?, &self.values()?, shape),
            _ => Err(format!("the format {format:?} is not supported; convert the matrix with .tocsr() and save that")),
        }
    }

    fn compressed(&mut self, shape: [usize; 2]) -> Result<SparseMatrix, String> {
        let offsets = self.indices("indptr")?;
        if offsets.len().checked_sub(1) != Some(shape[0]) {
            return Err(format!(
                "indptr has {} offsets, but by the shape it needs one more than {}",
                offsets.len(),
                shape[0]
            ));
        }
        SparseMatrix::checked(offsets, self.indices("indices")?, self.values()?, shape[1])
    }

    fn indices(&mut self, name: &str) -> Result<Vec<u64>, String> {
        let (scalar, bytes) = self.numbers(name)?;
        let index = |(at, bytes)| {
            let index = match scalar {
                Scalar::I32 => i128::from(value_of::<i32>(bytes)),
                Scalar::I64 => value_of::<i64>(bytes).into(),
                Scalar::U32 => value_of::<u32>(bytes).into(),
                Scalar::U64 => value_of::<u64>(bytes).into(),
                _ => {
                    return Err(format!(
                        "{name} holds {} values, but must hold integers of 32 or 64 bits",
                        scalar.name()
                    ));
                }
            };
            u64::try_from(index).map_err(|_| format!("{name} holds {index} at position {at}, but must not be negative"))
        };
        bytes.chunks_exact(scalar.bytes() as usize).enumerate().map(index).collect()
    }

    fn values(&mut self) -> Result<Reals, String> {
        let (scalar, bytes) = self.numbers("data")?;
        let values = bytes.chunks_exact(scalar.bytes() as usize);
        Ok(match scalar {
            Scalar::F32 => Reals::F32(values.map(value_of).collect()),
            _ => Reals::F64(values.map(scalar.widener()).collect()),
        })
    }

    /// A member's values, in this machine's byte order.
    fn numbers(&mut self, name: &str) -> Result<(Scalar, Vec<u8>), String> {
        let (header, mut bytes) = self.member(name)?;
        let scalar = header.scalar().map_err(|reason| format!("{name}: {reason}"))?;
        let width = scalar.bytes() as usize;
        let len = match header.shape[..] {
            [len] => Some(len),
            // The row of every entry, and then the column.
            [2, len] if name == "coords" => len.checked_mul(2),
            _ => None,
        };
        if len.and_then(|len| len.checked_mul(width)) != Some(bytes.len()) {
            let shape = Header::tuple(&header.shape);
            return Err(format!(
                "{name} has shape {shape} and {} bytes, which make no list of {}",
                bytes.len(),
                scalar.name()
            ));
        }
        if header.is_big_endian() != cfg!(target_endian = "big") {
            bytes.chunks_exact_mut(width).for_each(<[u8]>::reverse);
        }
        if header.fortran_order && header.shape.len() == 2 {
            let part = |first| bytes.chunks_exact(width).skip(first).step_by(2).flatten().copied();
            bytes = part(0).chain(part(1)).collect();
        }
        Ok((scalar, bytes))
    }

    /// The bytes grow as they are unpacked, so no header's claim is allocated. Reading to the end checks their CRC.
    fn member(&mut self, name: &str) -> Result<(Header, Vec<u8>), String> {
        let mut member = self
            .0
            .by_name(&format!("{name}.npy"))
            .map_err(|cause| format!("cannot read {name} ({cause}); {REMEDY}"))?;
        let size = member.size();
        let header = Header::read(&mut member, size).map_err(|reason| format!("{name}: {reason}"))?;
        let mut bytes = Vec::new();
        member.read_to_end(&mut bytes).map_err(|cause| format!("{name} is damaged: {cause}"))?;
        Ok((header, bytes))
    }
}
