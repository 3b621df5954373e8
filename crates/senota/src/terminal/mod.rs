//! What people see and type. Results go to stdout; everything else goes to stderr.
//!
//! No text from a model, a tool or a file reaches a terminal except through [`inert`].

mod activity;
mod approval;
pub(crate) mod describe;
mod editor;
pub(crate) mod interrupt;
mod line;
mod markdown;
mod picker;
mod print;
mod replay;
mod screen;
mod view;

pub(crate) use editor::Editor;
pub(crate) use line::ask_line;
pub(crate) use picker::pick_model;
pub(crate) use print::{inert, print_json, print_table, written};
pub(crate) use replay::replay;
pub(crate) use screen::Screen;
pub(crate) use view::View;
