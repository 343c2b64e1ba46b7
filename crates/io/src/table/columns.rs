//! Picking a table's column of vectors, and its column of ids.

use std::path::Path;

use arrow_schema::{DataType, Schema};

use super::ids::holds_ids;
use super::pandas;
use crate::format::Scalar;
use crate::id_list::{AMBIGUOUS_INDEX, MASK};
use crate::text::suggests_ids;
use crate::{Error, Result, Setting, VectorReader};

#[derive(Clone)]
pub(super) struct Columns {
    pub vectors: String,
    pub scalar: Scalar,
    pub ids: Option<String>,
    /// Their positions in the schema.
    pub projection: Vec<usize>,
    pub skips_invalid: bool,
}

impl Columns {
    pub fn pick(path: &Path, schema: &Schema, reader: &VectorReader) -> Result<Self> {
        let table = Table { path, schema };
        let candidates = Vec::from_iter(table.all().filter(|&at| table.scalar(at).is_some()));
        let vectors = match (&reader.column, &candidates[..]) {
            (Some(name), _) => table.named(name)?,
            (None, &[only]) => only,
            (None, []) => return Err(table.fault("no column holds lists of numbers; the columns are", table.all())),
            (None, _) => {
                return Err(table.fault("several columns hold vectors:", candidates).settled_by(Setting::Column));
            }
        };
        let scalar = table
            .scalar(vectors)
            .ok_or_else(|| table.fault("this column does not hold lists of numbers:", [vectors]))?;
        let ids = reader.id_column.as_deref().map(|name| table.of_ids(table.named(name)?)).transpose()?;
        Ok(Self {
            vectors: schema.field(vectors).name().clone(),
            scalar,
            ids: reader.id_column.clone(),
            projection: [vectors].into_iter().chain(ids).collect(),
            skips_invalid: reader.skips_invalid,
        })
    }
}

pub(super) fn has_vectors(schema: &Schema) -> bool {
    schema.fields().iter().any(|field| item_type(field.data_type()).and_then(scalar).is_some())
}

/// The column of a list of ids: by name, by number from 1, or else the only one but for vectors and pandas' index.
/// If nothing says that the ids are not in that index, its columns follow.
pub(super) fn pick_ids(path: &Path, schema: &Schema, column: Option<&str>) -> Result<Vec<usize>> {
    let table = Table { path, schema };
    if let Some(name) = column {
        let numbered = table.all().find(|at| name.parse() == Ok(at + 1));
        return Ok(vec![table.of_ids(table.named(name).or_else(|error| numbered.ok_or(error))?)?]);
    }
    let (index, others): (Vec<_>, Vec<_>) =
        table.all().filter(|&at| table.scalar(at).is_none()).partition(|&at| pandas::is_index(schema.field(at).name()));
    let [only] = others[..] else {
        return Err(table.fault("a list is one column, but there are", table.all()).settled_by(Setting::Column));
    };
    match table.of_ids(only)? {
        ids if suggests_ids(schema.field(ids).name()) => Ok(vec![ids]),
        _ if pandas::has_other_range(schema) => {
            let cause = format!("{AMBIGUOUS_INDEX}; `reset_index()` makes it a column, and now there are only");
            Err(table.fault(&cause, table.all()).settled_by(Setting::Column))
        }
        ids => Ok([vec![ids], index].concat()),
    }
}

struct Table<'a> {
    path: &'a Path,
    schema: &'a Schema,
}

impl Table<'_> {
    fn all(&self) -> std::ops::Range<usize> {
        0..self.schema.fields().len()
    }

    fn scalar(&self, at: usize) -> Option<Scalar> {
        item_type(self.schema.field(at).data_type()).and_then(scalar)
    }

    fn named(&self, name: &str) -> Result<usize> {
        let missing = |_| self.fault(&format!("there is no column {name:?}; the columns are"), self.all());
        self.schema.index_of(name).map_err(missing)
    }

    fn of_ids(&self, at: usize) -> Result<usize> {
        let remedy = match self.schema.field(at).data_type() {
            column if holds_ids(column) => return Ok(at),
            DataType::Boolean => MASK,
            _ => "cast it to integers, strings or UUIDs",
        };
        Err(Error::in_file(self.path, format!("the column {} cannot give ids; {remedy}", self.list([at]))))
    }

    fn list(&self, columns: impl IntoIterator<Item = usize>) -> String {
        let fields = columns.into_iter().map(|at| self.schema.field(at));
        Vec::from_iter(fields.map(|field| format!("{:?} ({})", field.name(), describe(field.data_type())))).join(", ")
    }

    fn fault(&self, cause: &str, columns: impl IntoIterator<Item = usize>) -> Error {
        Error::in_file(self.path, format!("{cause} {}", self.list(columns)))
    }
}

fn item_type(column: &DataType) -> Option<&DataType> {
    match column {
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => Some(item.data_type()),
        _ => None,
    }
}

fn describe(column: &DataType) -> String {
    if column.is_null() {
        return "empty, or of an unknown type".into();
    }
    item_type(column).map_or_else(|| column.to_string(), |item| format!("list of {}", describe(item)))
}

fn scalar(item: &DataType) -> Option<Scalar> {
    Some(match item {
        DataType::Float16 => Scalar::F16,
        DataType::Float32 => Scalar::F32,
        DataType::Float64 => Scalar::F64,
        DataType::UInt8 => Scalar::U8,
        DataType::UInt16 => Scalar::U16,
        DataType::UInt32 => Scalar::U32,
        DataType::UInt64 => Scalar::U64,
        DataType::Int8 => Scalar::I8,
        DataType::Int16 => Scalar::I16,
        DataType::Int32 => Scalar::I32,
        DataType::Int64 => Scalar::I64,
        _ => return None,
    })
}
