//! Where the file tools meet the file system: what a path means, and how it is opened safely.

pub(crate) mod glob;
pub(crate) mod ignored;
pub(crate) mod open;
pub(crate) mod place;
pub(crate) mod reading;
pub(crate) mod rewrite;
pub(crate) mod suggest;
pub(crate) mod survey;
pub(crate) mod walk;
