//! BugBench, which measures the quality of reviews.

pub mod judge;
pub mod replay;
