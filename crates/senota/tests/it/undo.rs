//! Taking changes back.
