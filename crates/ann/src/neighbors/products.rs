//! The diagonal of a matrix of products, which a search of a collection leaves out.

use warpline_device::{Resources, Result};

use crate::vectors::squared_length;
use crate::{Index, Neighbors};

const VALUES_AT_ONCE: usize = 1 << 18;

impl Index {
    /// Each row's product with itself, in the order of [`Neighbors::ids`]. Waits for the device.
    ///
    /// ```
    /// # use warpline_ann::*;
    /// # let res = Resources::new(&Device::auto()?)?;
    /// let index = Index::build(&res, &Matrix::from_host(&res, &[3.0f32, -2.0], 1)?, &BuildParams::new(Metric::Dot))?;
    /// assert_eq!(index.own_products(&res, &index.neighbors(&res, &SearchParams::new(1))?)?, [9.0, 4.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn own_products(&self, res: &Resources, neighbors: &Neighbors) -> Result<Vec<f64>> {
        let collection = self.collection_of(res, "neighbors", &neighbors.ids, &neighbors.search)?;
        let mut products = Vec::with_capacity(collection.len());
        for positions in Vec::from_iter(0..collection.len() as u32).chunks(VALUES_AT_ONCE / self.dim()) {
            let values = collection.vectors(res, positions)?.rows().floats().to_vec(res)?;
            products.extend(values.chunks(self.dim()).map(squared_length));
        }
        Ok(products)
    }
}
