//! Gather and scatter.
