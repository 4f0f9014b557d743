//! Tests of the real binaries, one module to a topic. They are one program, so they link and build once.

mod audit;
mod cli;
mod console;
mod mcp;
