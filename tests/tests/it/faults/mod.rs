//! The real daemon, killed and denied its disk. `docs/reliability.md` describes the method.

mod clients;
mod invariants;
mod random;
mod rig;
mod sweep;
mod tracer;
