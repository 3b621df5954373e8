//! Finds out what an endpoint can do.
