//! Reductions, histograms and bounds.
