//! Tests that need the gate or the store themselves, or a clock that they can move. They run no command.

mod clocks;
mod corrected_clock;
mod deciding;
mod fixture;
mod invitations;
mod lifecycle;
mod passkey_as_factor;
mod refusals;
mod screen;
mod store;
