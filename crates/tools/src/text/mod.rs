//! Paging, searching and changing text, wherever it comes from.

pub(crate) mod diff;
pub(crate) mod document;
pub(crate) mod mentions;
pub(crate) mod near_miss;
pub(crate) mod page;
pub(crate) mod search;
