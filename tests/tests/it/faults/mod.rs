//! Kills the real daemon and makes its writes fail, as `docs/reliability.md` describes.

mod batch_invariants;
mod clients;
mod invariants;
mod random;
mod rig;
mod sweep;
mod tracer;
mod vote_invariants;
