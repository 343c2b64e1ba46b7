//! Distances between rows.
