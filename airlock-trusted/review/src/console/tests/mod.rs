//! Tests the console's state and drawing with real key events and a simulated clock.

mod batches;
mod bypassing;
mod deciding;
mod diffs;
mod guards;
mod harness;
mod marking;
mod queue;
mod samples;
mod screens;
mod subjects;
mod verifying;
mod voting;
