//! Choosing a kernel for a rule, and filling in what all launches share.

use warpline_device::{AnyKernel, Gpu, Grid, Kernel};
use warpline_kernels::sort::compact as source;

use super::params::{ArrayParams, INLINE_CONSTANTS, TileParams};
use super::tiles::Tiles;
use crate::compact::rule::Test;
use crate::{Buffer, Resources, Result};

type TileKernel = Kernel<TileParams<'static>>;

// The variant with no rule stands for the generated kernels, which have no macros either. It holds every operation.
pub(in crate::compact) static COMPACT: TileKernel =
    Kernel::new(&source::COMPACT, "compact").with_variants(&[&[("RULE", "Stencil")], &[("RULE", "HeadFlags")], &[]]);
pub(in crate::compact) static MARK: TileKernel =
    Kernel::new(&source::MARK, "mark").with_variants(&[&[("RULE", "Stencil")], &[("RULE", "HeadFlags")], &[]]);
pub(in crate::compact) static EVALUATE: TileKernel = Kernel::new(&source::EVALUATE, "evaluate");

/// A launch that has all it needs but its outputs, so that running it allocates nothing.
pub(super) struct Launch<'a> {
    kernel: &'static TileKernel,
    variant: usize,
    grid: Grid,
    pub tiles: usize,
    pub params: TileParams<'a>,
    more_constants: Option<Buffer<u64>>,
}

impl<'a> Launch<'a> {
    /// `test` reads the first `rule_arrays` of the arrays.
    pub fn new(
        res: &Resources,
        kernel: &'static TileKernel,
        rows: usize,
        arrays: Vec<ArrayParams<'a>>,
        rule_arrays: usize,
        test: Test<'_>,
    ) -> Result<Self> {
        let widths = Vec::from_iter(arrays.iter().map(|array| usize::from(array.width)));
        let tiles = Tiles::new(res.gpu()?, rows, &widths, std::ptr::eq(kernel, &COMPACT));
        let mut params = TileParams::new(rows);
        (params.tile_rows, params.tiles_ahead) = (tiles.rows_each as u32, res.gpu()?.multiprocessors() as u32);
        (params.array_count, params.rule_arrays) = (arrays.len() as u32, rule_arrays as u32);
        for (i, (mut array, &offset)) in arrays.into_iter().zip(&tiles.offsets).enumerate() {
            array.offset = offset;
            params.arrays.0[i] = array;
        }

        let mut more_constants = None;
        let (kernel, variant) = match test {
            Test::Stencil => (kernel, 0),
            Test::HeadFlags(orders) => {
                for (array, order) in params.arrays.0.iter_mut().zip(orders) {
                    array.code = order.map_or(array.code, |order| order.code() as u16);
                }
                (kernel, 1)
            }
            Test::Formula(program) => {
                let (inline, more) = program.constants.split_at(program.constants.len().min(INLINE_CONSTANTS));
                params.constants.0[..inline.len()].copy_from_slice(inline);
                more_constants = (!more.is_empty()).then(|| Buffer::from_host(res, more)).transpose()?;
                let text = program.source(kernel.source().path);
                (Kernel::from_source_with_headers(kernel.name(), &text, &[kernel.source()]), 0)
            }
        };
        Ok(Self { kernel, variant, grid: tiles.grid(), tiles: tiles.count, params, more_constants })
    }

    /// # Safety
    /// Every array must have `rows` rows, of the types that the rule reads, and so must every output. `states` must be
    /// as the kernel needs it.
    pub unsafe fn run(self, gpu: &Gpu) -> Result<()> {
        let mut params = self.params;
        if let Some(constants) = &self.more_constants {
            params.more_constants = constants.read(gpu)?;
        }
        // SAFETY: The grid and the shared memory are those that `Tiles` laid out, and the caller vouches for the rest.
        unsafe { gpu.launch(self.kernel, self.variant, self.grid, params) }
    }
}
