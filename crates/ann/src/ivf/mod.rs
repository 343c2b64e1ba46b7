//! IVF, the inverted file: rows are clustered into *lists*, and their codes are stored list by list.
//!
//! A *node* is a distinct row, numbered by the place of its code, so near nodes lie together.

mod cells;
mod cpu;
mod guests;
pub(crate) mod lists;
mod neighbourhoods;
mod ordering;
mod partition;
pub(crate) mod products;
pub(crate) mod schedule;
mod search;
mod shape;
#[cfg(test)]
mod tests;

use warpline_device::{Buffer, Resources, Result};

pub(crate) use self::guests::Guests;
use self::lists::Lists;
use self::neighbourhoods::Neighbourhoods;
pub(crate) use self::partition::Partition;
use self::products::Products;
pub(crate) use self::search::{Among, Probing, Visiting};
pub(crate) use self::shape::Shape;
use crate::distance::{Span, ToCentres};
use crate::kmeans::Buckets;
use crate::quantize::rabitq::RotatedQueries;
use crate::quantize::{Codes, CodesView, Quantizer};
use crate::vectors::Rows;

pub(crate) struct Ivf {
    pub quantizer: Quantizer,
    /// Each list's centre.
    pub centres: Codes,
    /// Each node's code, and the SQ4 copy that beam search reads instead if the quantizer allows it.
    pub codes: Codes,
    pub sq4_codes: Option<Codes>,
    /// Present if the codes are RaBitQ.
    half_centres: Option<Codes>,
    /// Each node's first row.
    pub node_rows: Buffer<u32>,
    pub shape: Shape,
    pub neighbourhoods: Neighbourhoods,
    lists: Lists,
    /// Present under a dot product.
    products: Option<Products>,
}

/// Some queries, and the centres from which RaBitQ codes were made.
pub(crate) struct Rotated<'a> {
    queries: RotatedQueries,
    centres: &'a Codes,
}

impl Rotated<'_> {
    pub(crate) fn bytes(&self) -> CodesView<'_> {
        self.queries.bytes.view()
    }

    pub(crate) fn to_centres(&self) -> ToCentres<'_> {
        ToCentres { queries: self.queries.halves.view(), centres: self.centres.view() }
    }
}

impl Ivf {
    /// Where each list begins, which is at the first of its rising `entries`, and where the last ends. Waits for the device.
    pub(crate) fn offsets(res: &Resources, entries: &Buckets, nodes: usize) -> Result<Vec<u32>> {
        let members = entries.members.to_vec(res)?;
        let start = |&offset: &u32| members.get(offset as usize).copied().unwrap_or(nodes as u32);
        let mut starts = Vec::from_iter(entries.offsets.to_vec(res)?.iter().map(start));
        starts[0] = 0;
        Ok(starts)
    }

    /// The `codes` are those of [`Quantizer::encode_lists`]. Under a dot product, the rows have `product_dim` values.
    pub(crate) fn new(
        res: &Resources,
        quantizer: Quantizer,
        centres: Codes,
        mut codes: Codes,
        node_rows: Buffer<u32>,
        entries: &Buckets,
        product_dim: Option<usize>,
    ) -> Result<Self> {
        let starts = Self::offsets(res, entries, node_rows.len())?;
        let spans = Vec::from_iter(starts.windows(2).map(|pair| [pair[0], pair[1]]));
        let products = product_dim.map(|dim| Products::new(res, centres.view(), dim)).transpose()?;
        if let Some(products) = &products {
            codes = products.of_rows(res, codes)?;
        }
        let half_centres = quantizer.rabitq.map(|_| quantizer.half_centres(res, centres.view())).transpose()?;
        let (shape, lists) = (Shape::of(&spans), Lists::new(res, &spans)?);
        let neighbourhoods = Neighbourhoods::new(&node_rows.to_vec(res)?);
        Ok(Self {
            quantizer,
            centres,
            codes,
            sq4_codes: None,
            half_centres,
            node_rows,
            shape,
            neighbourhoods,
            lists,
            products,
        })
    }

    pub(crate) fn load_sq4(&mut self, res: &Resources) -> Result<()> {
        self.sq4_codes =
            self.quantizer.sq4_stretch.map(|stretch| self.codes.to_sq4(res, stretch as f32)).transpose()?;
        Ok(())
    }

    pub(crate) fn searched_codes(&self) -> CodesView<'_> {
        self.sq4_codes.as_ref().unwrap_or(&self.codes).view()
    }

    /// The queries as RaBitQ codes need them, if it has those.
    pub(crate) fn rotate(&self, res: &Resources, queries: Rows) -> Result<Option<Rotated<'_>>> {
        let rotate = |centres| Ok(Rotated { queries: self.quantizer.rotate(res, queries)?, centres });
        self.half_centres.as_ref().map(rotate).transpose()
    }

    /// The scratch memory that RaBitQ codes add for each query of a search.
    pub(crate) fn rotated_bytes(&self, res: &Resources) -> usize {
        let table_bytes = if res.device().is_gpu() { size_of::<f32>() * self.shape.lists } else { 0 };
        self.half_centres.as_ref().map_or(0, |centres| table_bytes + 2 * centres.view().code_bytes + 256)
    }

    /// Each list's nodes. Waits for the device.
    pub(crate) fn spans(&self, res: &Resources) -> Result<Vec<Span>> {
        Ok(self.lists.spans.to_vec(res)?.as_chunks().0.to_vec())
    }

    /// The bytes of each code that a scan compares.
    pub(crate) fn scanned_bytes(&self) -> usize {
        self.ranked_centres().code_bytes
    }

    /// The device memory of all its codes, and of the rest.
    pub(crate) fn bytes(&self) -> (usize, usize) {
        let product_centres = self.products.as_ref().map(|products| &products.centres);
        let centres = [Some(&self.centres), self.half_centres.as_ref(), product_centres].into_iter().flatten();
        let codes = self.codes.bytes() + self.sq4_codes.as_ref().map_or(0, Codes::bytes);
        (codes, 4 * self.node_rows.len() + centres.map(Codes::bytes).sum::<usize>() + self.lists.bytes())
    }
}
