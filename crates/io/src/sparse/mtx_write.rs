//! Writing Matrix Market.

use std::io::{self, Write};

use super::banner::{Banner, Field};
use super::{Reals, SparseMatrix};

/// A matrix that its banner is known to describe, so that writing it loses nothing.
pub(super) struct Described<'a> {
    matrix: &'a SparseMatrix,
    /// An array is written by columns.
    transposed: Option<SparseMatrix>,
    banner: Banner,
}

impl<'a> Described<'a> {
    pub fn new(matrix: &'a SparseMatrix, banner: Banner) -> Result<Self, String> {
        banner.checked()?.check_shape(matrix.rows(), matrix.column_count())?;
        let mut values = (0..matrix.columns().len()).map(|entry| matrix.values().get(entry));
        if let Some(value) = values.find(|value| banner.field == Field::Integer && value.fract() != 0.0) {
            return Err(format!("the value {value} is not a whole number; write the field as real"));
        }
        if let Some(sign) = banner.symmetry.mirror() {
            let mirrored = matrix.transposed()?;
            let sorted = mirrored.transposed()?;
            let differ = |entry| {
                let (value, mirror) = (sorted.values().get(entry), sign * mirrored.values().get(entry));
                banner.field != Field::Pattern && value != mirror && !(value.is_nan() && mirror.is_nan())
            };
            let mut places = sorted
                .entry_rows()
                .zip(sorted.columns())
                .zip(mirrored.entry_rows().zip(mirrored.columns()))
                .enumerate();
            if let Some((_, (place, mirror))) =
                places.find(|(entry, (place, mirror))| place != mirror || differ(*entry))
            {
                let (row, column) = place.min(mirror);
                return Err(format!("row {row}, column {column} breaks the symmetry; write the matrix as general"));
            }
        }
        Ok(Self { matrix, transposed: banner.is_array.then(|| matrix.transposed()).transpose()?, banner })
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        write!(out, "{}\n{} {}", self.banner, self.matrix.rows(), self.matrix.column_count())?;
        match &self.transposed {
            Some(transposed) => self.write_array(transposed, out),
            None => self.write_coordinates(out),
        }
    }

    fn write_coordinates(&self, out: &mut impl Write) -> io::Result<()> {
        let is_written = |&(_, (row, &column)): &(usize, (u64, &u64))| {
            row as usize >= self.banner.symmetry.first_row(column as usize)
        };
        let entries = || self.matrix.entry_rows().zip(self.matrix.columns()).enumerate().filter(is_written);
        writeln!(out, " {}", entries().count())?;
        entries().try_for_each(|(entry, (row, column))| {
            if self.banner.field == Field::Pattern {
                return writeln!(out, "{} {}", row + 1, column + 1);
            }
            write!(out, "{} {} ", row + 1, column + 1)?;
            self.write_value(self.matrix.values().get(entry), out)
        })
    }

    fn write_array(&self, transposed: &SparseMatrix, out: &mut impl Write) -> io::Result<()> {
        writeln!(out)?;
        let mut cells = vec![0.0; self.matrix.rows()];
        for column in 0..transposed.rows() {
            cells.fill(0.0);
            transposed
                .row(column)
                .for_each(|entry| cells[transposed.columns()[entry] as usize] += transposed.values().get(entry));
            cells
                .iter()
                .skip(self.banner.symmetry.first_row(column))
                .try_for_each(|&value| self.write_value(value, out))?;
        }
        Ok(())
    }

    /// With the fewest digits that read back as the same value of its type.
    fn write_value(&self, value: f64, out: &mut impl Write) -> io::Result<()> {
        match (self.banner.field, self.matrix.values()) {
            (Field::Integer, _) => writeln!(out, "{value:.0}"),
            (_, Reals::F32(_)) => writeln!(out, "{:?}", value as f32),
            (_, Reals::F64(_)) => writeln!(out, "{value:?}"),
        }
    }
}
