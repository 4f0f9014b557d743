//! Kills the real daemon and makes its writes fail, as `docs/reliability.md` describes.

mod batch_invariants;
mod clients;
mod invariants;
mod push;
mod random;
mod rig;
mod server_call;
mod short_sweep;
mod sweep;
mod tracer;
mod vote_invariants;
