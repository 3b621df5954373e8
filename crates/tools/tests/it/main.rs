//! The built-in tools through their public interface, on real folders.

#![expect(clippy::unwrap_used, reason = "a fixture that cannot be set up fails the test")]

mod artifacts;
mod contracts;
mod editing;
mod fixture;
mod json;
mod paths;
mod reading;
mod searching;
mod shell;
mod writing;
