//! Senota as its clients see it: who may do what, each session's queue and stream, schedules and
//! the inbox.
//!
//! The daemon serves a [`Service`] over HTTP. With no daemon, a command hosts one of its own.

mod access;
mod addressing;
mod catalogue;
mod export;
mod feed;
mod firing;
mod follow;
mod gateway;
mod link;
mod model_choice;
mod operations;
mod pattern;
mod revert;
mod room;
mod runner;
mod service;
mod terms;
mod thoughts;
mod tools;
mod turn;
mod upkeep;
mod visibility;
mod when;
mod work;

pub use access::authorise;
pub use follow::Follower;
pub use gateway::{Audience, Order, Served, authorise_gateway};
pub use service::{Host, Perform, Role, Service};
pub use thoughts::call_id;
