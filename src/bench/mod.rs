//! BugBench, which measures the quality of reviews.

pub mod replay;
