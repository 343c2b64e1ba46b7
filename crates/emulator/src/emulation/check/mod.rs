//! The checker's state: what is allocated, what is written, who used each byte last, and what orders those uses.

mod clock;
mod memory;
mod order;
mod shadow;
mod shared;

pub use memory::{Memory, PINNED, reserve};
pub use order::{BlockOrder, MAX_BLOCKS, Released, Scope, ThreadId};
pub use shadow::{Access, AccessKind, Footprint, Problem, Shadow};
pub use shared::{RESIDENT_BLOCKS, SharedLayout};
