//! Picking a table's column of vectors, and its column of ids.

use arrow_schema::{DataType, Schema};

use crate::VectorReader;
use crate::format::Scalar;

#[derive(Clone)]
pub(super) struct Columns {
    pub vectors: String,
    pub scalar: Scalar,
    pub ids: Option<String>,
    /// Their positions in the schema.
    pub projection: Vec<usize>,
}

impl Columns {
    pub fn pick(schema: &Schema, reader: &VectorReader) -> Result<Self, String> {
        let list = |positions: &[usize]| {
            let described = positions
                .iter()
                .map(|&at| format!("{:?} ({})", schema.field(at).name(), describe(schema.field(at).data_type())));
            Vec::from_iter(described).join(", ")
        };
        let all = Vec::from_iter(0..schema.fields().len());
        let named = |name: &str| {
            schema.index_of(name).map_err(|_| format!("there is no column {name:?}; the columns are {}", list(&all)))
        };
        let scalar_at = |at: usize| item_type(schema.field(at).data_type()).and_then(scalar);

        let candidates = Vec::from_iter(all.iter().copied().filter(|&at| scalar_at(at).is_some()));
        let vectors = match (&reader.column, &candidates[..]) {
            (Some(name), _) => named(name)?,
            (None, &[only]) => only,
            (None, []) => return Err(format!("no column holds lists of numbers; the columns are {}", list(&all))),
            (None, several) => {
                return Err(format!("several columns hold vectors, so name one as the column: {}", list(several)));
            }
        };
        let scalar = scalar_at(vectors)
            .ok_or_else(|| format!("the column {} does not hold lists of numbers", list(&[vectors])))?;
        let ids = reader.id_column.as_deref().map(named).transpose()?;
        if let Some(ids) = ids.filter(|&at| !holds_ids(schema.field(at).data_type())) {
            return Err(format!("the column {} cannot give ids, which are integers or strings", list(&[ids])));
        }
        let projection = [vectors].into_iter().chain(ids).collect();
        Ok(Self { vectors: schema.field(vectors).name().clone(), scalar, ids: reader.id_column.clone(), projection })
    }
}

fn item_type(column: &DataType) -> Option<&DataType> {
    match column {
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => Some(item.data_type()),
        _ => None,
    }
}

fn describe(column: &DataType) -> String {
    item_type(column).map_or_else(|| column.to_string(), |item| format!("list of {}", describe(item)))
}

fn holds_ids(column: &DataType) -> bool {
    match column {
        DataType::Dictionary(_, values) => holds_ids(values),
        _ => column.is_integer() || matches!(column, DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View),
    }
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
