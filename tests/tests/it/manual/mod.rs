//! Checks `README.md` and `docs/` against the product.

mod examples;
mod links;
mod names;
mod page;
