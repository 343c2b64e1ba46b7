//! Segmented sort.
