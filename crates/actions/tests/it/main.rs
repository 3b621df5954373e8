//! The action protocol, through its public API.

mod arguments;
mod corpus;
mod dependencies;
mod dialects;
mod limits;
mod never_runs;
mod oracle;
mod problems;
mod prompts;
mod properties;
mod raw_text;
mod streaming;
mod support;
mod syntax;
mod types;
