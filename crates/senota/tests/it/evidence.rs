//! Artifacts, signatures, exports and upkeep of the store.
