//! The trusted side of Airlock.

pub mod review;
