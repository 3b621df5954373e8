//! Managing providers and models.
