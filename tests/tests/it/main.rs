//! Tests of the real binaries, one module to a topic. They are one program, so they link and build once.

mod action_reference;
mod asking;
mod attempts;
mod audit;
mod bindings;
mod checks;
mod cli;
mod console;
mod daemon;
mod files;
mod github;
mod github_actions;
mod limits;
mod local_files;
mod local_sessions;
mod main_job;
mod mcp;
mod own_actions;
mod promises;
mod review;
mod reviewers;
mod rules;
mod values;
mod verifier;
