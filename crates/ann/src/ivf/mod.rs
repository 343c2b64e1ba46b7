//! IVF, the inverted file: rows are clustered into *lists*, and their codes are stored list by list.
//!
//! A *node* is a distinct row, numbered by the place of its code, so near nodes lie together.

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
use crate::distance::Span;
use crate::kmeans::Buckets;
use crate::quantize::{Codes, CodesView, Quantizer};

pub(crate) struct Ivf {
    pub quantizer: Quantizer,
    /// Each list's centre.
    pub centres: Codes,
    /// Each node's code, and the SQ4 copy that a GPU's beam search reads instead if the quantizer allows it.
    pub codes: Codes,
    pub sq4_codes: Option<Codes>,
    /// Each node's first row.
    pub node_rows: Buffer<u32>,
    pub shape: Shape,
    pub neighbourhoods: Neighbourhoods,
    lists: Lists,
    /// Present under a dot product.
    products: Option<Products>,
}

impl Ivf {
    /// A list begins at the first of its rising `entries`. Under a dot product, the rows have `product_dim` values.
    pub(crate) fn new(
        res: &Resources,
        quantizer: Quantizer,
        centres: Codes,
        codes: Codes,
        node_rows: Buffer<u32>,
        entries: &Buckets,
        product_dim: Option<usize>,
    ) -> Result<Self> {
        let (members, nodes) = (entries.members.to_vec(res)?, node_rows.len() as u32);
        let start = |&offset: &u32| members.get(offset as usize).copied().unwrap_or(nodes);
        let mut starts = Vec::from_iter(entries.offsets.to_vec(res)?.iter().map(start));
        starts[0] = 0;
        let spans = Vec::from_iter(starts.windows(2).map(|pair| [pair[0], pair[1]]));
        let products = product_dim.map(|dim| Products::new(res, centres.view(), codes.view(), dim)).transpose()?;
        let (shape, lists) = (Shape::of(&spans), Lists::new(res, &spans)?);
        let neighbourhoods = Neighbourhoods::new(&node_rows.to_vec(res)?);
        Ok(Self { quantizer, centres, codes, sq4_codes: None, node_rows, shape, neighbourhoods, lists, products })
    }

    pub(crate) fn load_sq4(&mut self, res: &Resources) -> Result<()> {
        let gpu = res.gpu().ok().filter(|_| self.quantizer.sq4_stretch.is_some());
        self.sq4_codes = gpu.map(|gpu| self.codes.to_sq4(res, gpu, self.quantizer.stretch())).transpose()?;
        Ok(())
    }

    pub(crate) fn searched_codes(&self) -> CodesView<'_> {
        self.sq4_codes.as_ref().unwrap_or(&self.codes).view()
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
        let copies =
            self.sq4_codes.as_ref().map_or(0, Codes::bytes) + self.products.as_ref().map_or(0, Products::bytes);
        (self.codes.bytes() + copies, 4 * self.node_rows.len() + self.centres.bytes() + self.lists.bytes())
    }
}
