//! The crate through its public API: with the real SmolLM2-135M from the hub, with tiny models that
//! the tests write, and with a hub on loopback.

#![expect(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

mod architectures;
mod chat;
mod constraint;
mod downloads;
mod mock_hub;
mod names;
mod refusals;
mod smollm2;
mod text;
mod tiny;
