//! Changing several files at once.
