//! The action protocol, through its public API.

mod arguments;
mod corpus;
mod dependencies;
mod dialects;
mod limits;
mod never_runs;
mod problems;
mod prompts;
mod properties;
mod streaming;
mod support;
mod syntax;
mod types;
