//! Real key events against the state and a drawn screen, with a clock that the test moves.

mod bypassing;
mod deciding;
mod desk;
mod guards;
mod screens;
mod verifying;
