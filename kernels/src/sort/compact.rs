//! Expressions and compaction.
