//! The console on a pty.
