//! One module for each command.

pub(crate) mod artifact;
pub(crate) mod chat;
pub(crate) mod rules;
pub(crate) mod session;
