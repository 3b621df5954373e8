//! Exit statuses, which scripts rely on.

use std::process::ExitCode;

use senota_events::{Code, Ending, Error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    WaitingForPerson = 3,
    Interrupted = 130,
}

impl Exit {
    pub(crate) fn of_ending(ending: &Ending) -> Self {
        match ending {
            Ending::Answered { .. } => Self::Done,
            Ending::Asked { .. } | Ending::AwaitingApproval => Self::WaitingForPerson,
            Ending::Failed { .. } => Self::Failed,
            Ending::Cancelled | Ending::Interrupted => Self::Interrupted,
        }
    }

    pub(crate) fn of_error(error: &Error) -> Self {
        match error.code() {
            Code::MessageMissing
            | Code::ModelNotChosen
            | Code::ModelNameInvalid
            | Code::WorkspaceMismatch => Self::Usage,
            Code::Cancelled => Self::Interrupted,
            _ => Self::Failed,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
