//! Chat models that run in the process, on the CPU.
//!
//! A [`Source`] names a model, [`ChatModel::load`] makes it ready and [`ChatModel::generate`]
//! continues a conversation. Every source comes down to one GGUF file, which holds all there is to
//! know about the model:
//!
//! | Module | Job |
//! |---|---|
//! | `hub` | Finds files in the Hugging Face cache, or downloads them into it |
//! | `convert` | Turns a preset's checkpoint into a GGUF file, once |
//! | `gguf` | Reads and writes the file format |
//! | `text` | Messages to tokens, and tokens to text |
//! | `transformer` | Tokens to logits, for Llama and Qwen3, with the key-value cache |
//! | `constraint` | Which text may come next, if a reply must meet a JSON Schema |
//!
//! The crate is synchronous, and does nothing until it is called.

mod constraint;
mod convert;
mod error;
mod gguf;
mod hub;
mod lock;
mod model;
mod parallel;
mod progress;
mod request;
mod sample;
mod source;
mod text;
mod transformer;

pub use constraint::Constraint;
pub use error::InferenceError;
pub use hub::Hub;
pub use model::ChatModel;
pub use progress::{Progress, Stage};
pub use request::{Finish, Generated, Message, Output, Request, Role};
pub use source::{HubFile, PRESETS, Preset, Source};
