//! The first line of a Matrix Market file, which says how to read the rest.

use std::fmt;

/// The kind of values in a Matrix Market file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Field {
    /// Any numbers.
    #[default]
    Real,
    /// Whole numbers.
    Integer,
    /// None are written, and each entry reads as 1.
    Pattern,
}

/// Which half of a matrix a Matrix Market file leaves out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Symmetry {
    /// Every entry is written.
    #[default]
    General,
    /// The upper triangle mirrors the lower.
    Symmetric,
    /// The upper triangle mirrors the lower with the other sign, and the diagonal is 0.
    SkewSymmetric,
}

impl Symmetry {
    /// What an entry's mirror image is multiplied by, if it has one.
    pub(super) fn mirror(self) -> Option<f64> {
        match self {
            Self::General => None,
            Self::Symmetric => Some(1.0),
            Self::SkewSymmetric => Some(-1.0),
        }
    }

    /// The first row of `column` that a file holds.
    pub(super) fn first_row(self, column: usize) -> usize {
        match self {
            Self::General => 0,
            Self::Symmetric => column,
            Self::SkewSymmetric => column + 1,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Banner {
    pub is_array: bool,
    pub field: Field,
    pub symmetry: Symmetry,
}

pub(super) const EXAMPLE: &str = "%%MatrixMarket matrix coordinate real general";

impl Banner {
    /// `None` if these words are not meant as a banner.
    pub fn parse(words: &[&str]) -> Option<Result<Self, String>> {
        let (first, rest) = words.split_first()?;
        let is_banner = first.starts_with('%') && first.trim_start_matches('%').eq_ignore_ascii_case("MatrixMarket");
        is_banner.then(|| Self::from_words(&rest.join(" ").to_lowercase()))
    }

    fn from_words(words: &str) -> Result<Self, String> {
        let [object, format, field, symmetry] = Vec::from_iter(words.split(' '))[..] else {
            return Err(format!("the banner needs four words after its first, as in `{EXAMPLE}`"));
        };
        let unknown = |word: &str, known: &str| Err(format!("the banner has {word:?} where it needs {known}"));
        if object != "matrix" {
            return unknown(object, "matrix");
        }
        let is_array = match format {
            "coordinate" => false,
            "array" => true,
            _ => return unknown(format, "coordinate or array"),
        };
        let field = match field {
            "real" | "double" => Field::Real,
            "integer" | "unsigned-integer" => Field::Integer,
            "pattern" => Field::Pattern,
            "complex" => {
                return Err("complex matrices are not supported; save the real and imaginary parts apart".into());
            }
            _ => return unknown(field, "real, integer or pattern"),
        };
        let symmetry = match symmetry {
            "general" => Symmetry::General,
            "symmetric" | "hermitian" => Symmetry::Symmetric,
            "skew-symmetric" => Symmetry::SkewSymmetric,
            _ => return unknown(symmetry, "general, symmetric or skew-symmetric"),
        };
        Self { is_array, field, symmetry }.checked()
    }

    pub fn checked(self) -> Result<Self, String> {
        if self.is_array && self.field == Field::Pattern {
            return Err("an array cannot be a pattern: it is nothing but values".into());
        }
        Ok(self)
    }

    pub fn check_shape(self, rows: usize, columns: usize) -> Result<(), String> {
        if self.symmetry != Symmetry::General && rows != columns {
            return Err(format!("the matrix is {rows} x {columns}, but only a square one can have a symmetry"));
        }
        Ok(())
    }
}

impl fmt::Display for Banner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let format = if self.is_array { "array" } else { "coordinate" };
        let words = format!("{:?} {:?}", self.field, self.symmetry).to_lowercase().replace("skew", "skew-");
        write!(f, "%%MatrixMarket matrix {format} {words}")
    }
}
