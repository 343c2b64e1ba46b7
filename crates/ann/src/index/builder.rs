//! Building from host memory, a chunk at a time.

use std::fmt;

use warpline_device::{Buffer, Error, Resources, Result};

use crate::common::Slicing;
use crate::quantize::Originals;
use crate::segment::Room;
use crate::vectors::{Rows, VectorsBuilder};
use crate::{BuildParams, Element, ElementType, Index};

/// The most of a chunk that is on the device in its own type at once.
const STAGED_BYTES: usize = 64 << 20;

/// Takes vectors from the host in chunks, so that neither side need ever hold them all in their own type.
///
/// ```
/// # use warpline_ann::*;
/// # let res = Resources::new(&Device::auto()?)?;
/// let mut builder = IndexBuilder::new(&res, 3, 2, &BuildParams::new(Metric::L2).store(ElementType::F16))?;
/// builder.push(&res, &[0.0f32, 0.0, 1.0, 1.0])?;
/// builder.push(&res, &[5.0f32, 5.0])?;
/// let index = builder.finish(&res, None)?;
/// assert_eq!((index.len(), index.element_type()), (3, ElementType::F16));
/// # Ok::<(), Error>(())
/// ```
pub struct IndexBuilder {
    params: BuildParams,
    dim: usize,
    capacity: usize,
    builder: VectorsBuilder,
    originals: Originals,
}

impl IndexBuilder {
    /// Makes room for up to `rows` vectors, of the type that [`BuildParams::store`] names, or else `f32`.
    ///
    /// If they do not fit the device beside their codes and graph, they get another [`Placement`](crate::Placement).
    /// If those do not fit either, it fails at once.
    pub fn new(res: &Resources, rows: usize, dim: usize, params: &BuildParams) -> Result<Self> {
        params.check(rows, dim)?;
        let stored = params.store.unwrap_or(ElementType::F32);
        let builder = Room::new(res, []).builder(res, params, stored, dim, rows)?;
        Ok(Self { params: params.clone(), dim, capacity: rows, builder, originals: Originals::new(stored, rows, dim) })
    }

    /// Appends whole rows. If it fails, none of them has been taken.
    pub fn push<T: Element>(&mut self, res: &Resources, values: &[T]) -> Result<()> {
        self.push_bytes(res, T::TYPE, bytemuck::cast_slice(values))
    }

    fn push_bytes(&mut self, res: &Resources, kind: ElementType, bytes: &[u8]) -> Result<()> {
        kind.check_for(self.params.metric, "vectors")?;
        let (dim, size, before) = (self.dim, self.dim * kind.bytes(), self.builder.len());
        let (rows, room) = (bytes.len() / size, self.capacity - before);
        if !bytes.len().is_multiple_of(size) {
            let problem = format!("number {}, which is not whole rows of {dim}", bytes.len() / kind.bytes());
            return Err(Error::invalid("values", problem));
        }
        if rows > room {
            return Err(Error::invalid("values", format!("are {rows} rows, and the builder has room for {room} more")));
        }
        let pushed = Slicing { most: STAGED_BYTES / size, unit: 1, item_bytes: size }.run(res, 0..rows, |slice| {
            res.report("uploading", before + slice.start, self.capacity)?;
            let staged = Buffer::from_host(res, &bytes[slice.start * size..slice.end * size])?;
            let rows = Rows::new(kind, staged.view(), dim);
            self.originals.take(res, self.builder.len(), rows)?;
            self.builder.push(res, rows)
        });
        pushed.inspect_err(|_| self.builder.truncate(before))
    }

    /// Builds the index of the rows pushed so far, as [`Index::build`] does, with a label for each or with none.
    pub fn finish(self, res: &Resources, labels: Option<&[u64]>) -> Result<Index> {
        self.originals.check(self.builder.len())?;
        Index::build_on(res, self.builder.finish()?, labels, &self.params, None)
    }
}

impl fmt::Debug for IndexBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IndexBuilder").field("rows", &self.builder.len()).field("capacity", &self.capacity).finish()
    }
}
