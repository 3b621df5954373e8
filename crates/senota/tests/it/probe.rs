//! Probing a model.
