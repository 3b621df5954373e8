//! Tools to prompt text, and model text to validated calls. Pure functions: no I/O, no async.
//!
//! ```
//! use senota_actions::{Ending, ReplyParser, ToolSpec, Toolset};
//! use serde_json::json;
//!
//! let tools = Toolset::new([ToolSpec {
//!     name: "read_file".into(),
//!     description: "Read a text file.".into(),
//!     input_schema: json!({"type": "object", "properties": {"path": {"type": "string"}}}),
//! }]);
//! let mut parser = ReplyParser::new(&tools);
//! parser.push(r#"One moment. <tool_call>{"name": "read_file", "#);
//! parser.push(r#""arguments": {"path": "a.txt"}}</tool_call>"#);
//! let (_, reply) = parser.finish(Ending::Complete);
//!
//! assert_eq!(reply.prose, "One moment.");
//! assert!(reply.calls[0].is_runnable());
//! assert_eq!(reply.calls[0].arguments, json!({"path": "a.txt"}));
//! ```

mod arguments;
mod conform;
mod cues;
mod cursor;
mod dependency;
mod dialects;
mod draft;
mod envelope;
mod fault;
pub mod limits;
mod mend;
mod problem;
mod render;
mod reply;
mod scan;
mod schema;
mod signature;
mod stream;
mod tags;
mod toolset;
mod transcript;
mod value;

pub use mend::Mend;
pub use problem::Problem;
pub use render::{render_call, render_dependent_call};
pub use reply::{Call, Ending, Piece, Reply};
pub use schema::Schema;
pub use signature::{documented_signature, signature};
pub use stream::ReplyParser;
pub use toolset::{ToolSpec, Toolset};
