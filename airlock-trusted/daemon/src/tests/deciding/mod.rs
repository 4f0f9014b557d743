//! Quick tests of the code that decides, counts votes and makes a permit. `docs/reliability.md` runs them on mutants.

mod bindings;
mod counting;
mod decisions;
mod passkeys;
mod team;
mod turns;
mod votes;
