//! One sort with its types erased, which is what every public form comes down to.

use warpline_device::Backend;

use super::{cpu, cuda};
use crate::{ElementType, Error, KeyOrder, Resources, Result, SortParams, View, ViewMut};

pub(super) const DIGIT_BITS: u32 = 8;
pub(super) const DIGITS: usize = 1 << DIGIT_BITS;

/// What the keys are, and how they compare.
#[derive(Clone, Copy)]
pub(super) struct Ranks {
    pub order: KeyOrder,
    /// The bytes of a key.
    pub width: usize,
    /// How many of a rank's low bits count.
    pub bits: u32,
}

impl Ranks {
    pub fn new(keys: ElementType, params: &SortParams) -> Result<Self> {
        let all = 8 * keys.width() as u32;
        let bits = params.key_bits.unwrap_or(all);
        if bits > all {
            return Err(Error::invalid("key_bits", format!("is {bits}, but the keys have only {all} bits")));
        }
        Ok(Self { order: KeyOrder::new(keys, params), width: keys.width(), bits })
    }

    pub fn passes(self) -> usize {
        self.bits.div_ceil(DIGIT_BITS) as usize
    }
}

/// Every array has the same number of rows, and is aligned for their width.
pub(super) struct Job<'a> {
    pub ranks: Ranks,
    /// `None` for a sort in place.
    pub keys: Option<View<'a, u8>>,
    /// `None` if only the values are wanted, which takes `keys`.
    pub keys_out: Option<ViewMut<'a, u8>>,
    pub values: Option<Values<'a>>,
}

pub(super) struct Values<'a> {
    /// 1, 2, 4 or 8 bytes.
    pub width: usize,
    /// `None` for a sort in place. In another, `None` stands for each row's position.
    pub input: Option<View<'a, u8>>,
    pub out: ViewMut<'a, u8>,
}

impl Job<'_> {
    pub fn len(&self) -> usize {
        self.keys.or(self.keys_out.as_ref().map(ViewMut::view)).map_or(0, |keys| keys.len() / self.ranks.width)
    }

    /// 0 if there are no values.
    pub fn value_width(&self) -> usize {
        self.values.as_ref().map_or(0, |values| values.width)
    }

    pub fn run(self, res: &Resources) -> Result<()> {
        let _span = tracing::debug_span!("sort", len = self.len()).entered();
        match res.backend() {
            _ if self.len() == 0 => Ok(()),
            Backend::Cpu(cpu) => cpu::sort(res, cpu, self),
            Backend::Cuda(gpu) => cuda::sort(res, gpu, self),
        }
    }
}
