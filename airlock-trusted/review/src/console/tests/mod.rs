//! Tests the console's state and drawing with real key events and a simulated clock.

mod bypassing;
mod deciding;
mod guards;
mod harness;
mod screens;
mod verifying;
