//! A session's background terminals.

/// The terminals of one workspace as it is lent to one session. They end when it is dropped.
#[derive(Default)]
pub struct Terminals {}

impl Terminals {
    /// Whether a program is running in one of them.
    pub fn any_running(&self) -> bool {
        false
    }
}

/// The tools for them.
pub(crate) fn tools() -> Vec<Box<dyn crate::Tool>> {
    Vec::new()
}
