//! The daemon's process: finding it, being it, starting and stopping it, and making it a service.

mod control;
mod install;
mod record;
mod serve;

pub(crate) use control::{offer, start_in_background, status, stop};
pub(crate) use install::{install, uninstall};
pub(crate) use record::Record;
pub(crate) use serve::serve;
