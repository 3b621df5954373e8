//! Chat models that run in the process, on the CPU.

mod error;
mod progress;
mod request;

pub use error::InferenceError;
pub use progress::{Progress, Stage};
pub use request::{Finish, Generated, Message, Output, Request, Role};
