//! `airlock audit` on exported ledgers.
