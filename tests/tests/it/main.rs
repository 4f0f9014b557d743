//! Tests the real binaries, with one module for each topic.
//!
//! The modules form one program, so they are built and linked once.

mod action_reference;
mod advice;
mod asking;
mod attempts;
mod audit;
mod backup;
mod bindings;
mod bypass_cli;
mod bypass_console;
mod bypasses;
mod chance;
mod checks;
mod cli;

mod commands;
mod confine;
mod connect;
mod console;
mod daemon;
mod demo;
mod desktop;
mod doctors;
mod faults;
mod files;
mod flood;
mod github;
mod github_actions;
mod golden;
mod guarded_tty;
mod hermes;
mod inspector;
mod install;

mod limits;
mod listings;
mod local_files;
mod local_sessions;
mod lost_database;
mod main_job;
mod mcp;
mod notifications;
mod own_actions;
mod parsers;
mod promises;
mod push;
mod push_review;
mod queued_writes;
mod released;
mod review;
mod reviewer_rows;
mod reviewers;
mod rules;
mod sandbox;
mod second_factor;
mod shown;
mod stored_homes;
mod story;
mod structure;
mod tampering;
mod values;
mod verifier;
mod web;
