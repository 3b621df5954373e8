//! Where the kernel's word cannot be had, every look takes in every file.

use std::os::fd::OwnedFd;
use std::path::Path;

use super::tree::Dirty;

pub(super) enum Watch {}

impl Watch {
    pub(super) fn new(_: &Path) -> Option<Self> {
        None
    }

    pub(super) fn add(&mut self, _: &OwnedFd, _: &Path) -> bool {
        match *self {}
    }

    pub(super) fn drain(&mut self, _: &Path) -> Option<Dirty> {
        match *self {}
    }
}
