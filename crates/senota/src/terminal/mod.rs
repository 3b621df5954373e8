//! What people see and type. Results go to stdout; everything else goes to stderr.
//!
//! No text from a model, a tool or a file reaches a terminal except through [`inert`].

mod account;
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

pub(crate) use approval::{ask_decision, request_card};
pub(crate) use editor::{Editor, Interjector};
pub(crate) use line::ask_line;
pub(crate) use picker::pick_model;
pub(crate) use print::{
    inert, joined, local_time, print_json, print_line, print_list, reader_has_gone, written,
};
pub(crate) use replay::Replay;
pub(crate) use screen::Screen;
pub(crate) use view::View;
