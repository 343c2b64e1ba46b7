//! Where shared variables lie. Each resident block has a slot at the start of the arena, and all slots are alike.

use std::ops::Range;

/// The blocks that run at once: two on each multiprocessor.
pub const RESIDENT_BLOCKS: usize = 4;
pub(super) const SLOT_BYTES: usize = 64 << 20;
/// Left empty before each variable, so that an overrun reaches no other.
const GAP: usize = 64 << 10;

struct Variable {
    /// The address of its description.
    key: usize,
    name: String,
    bytes: Range<usize>,
}

pub struct SharedLayout {
    variables: Vec<Variable>,
}

impl SharedLayout {
    pub const DYNAMIC_OFFSET: usize = GAP;

    pub fn new(dynamic_bytes: usize) -> Self {
        let name = "dynamic shared memory".into();
        Self { variables: vec![Variable { key: 0, name, bytes: GAP..GAP + dynamic_bytes }] }
    }

    pub fn offset(&self, key: usize) -> Option<usize> {
        self.variables.iter().find(|variable| variable.key == key).map(|variable| variable.bytes.start)
    }

    /// Gives a variable the alignment that it asks for and no more, since that is all a kernel may rely on.
    pub fn add(&mut self, key: usize, name: &str, size: usize, align: usize) -> Option<usize> {
        let start = (self.variables.last()?.bytes.end + GAP).next_multiple_of(GAP) + align;
        self.variables.push(Variable { key, name: format!("shared `{name}`"), bytes: start..start + size });
        (start + size + GAP < SLOT_BYTES).then_some(start)
    }

    /// The name and extent of the variable nearest to an offset in a slot.
    pub(super) fn nearest(&self, offset: usize) -> (&str, Range<usize>) {
        let below = self.variables.iter().rfind(|variable| variable.bytes.start <= offset + GAP / 2);
        let variable = below.unwrap_or(&self.variables[0]);
        (&variable.name, variable.bytes.clone())
    }
}
