//! Why the text of a call could not be read.

use crate::Problem;
use crate::limits::{MAX_CALL_BYTES, MAX_CALLS, MAX_DEPTH};
use crate::render::{CLOSING_TAG, OPENING_TAG};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fault {
    /// Nothing here resembles a call.
    NotACall,
    /// The text ends inside the call.
    Truncated,
    /// The length limit struck before the call's closing tag.
    CutOff,
    Expected(&'static str),
    /// A value holds markup that may be its text or may be the next call.
    NestedCall,
    TooDeep,
    TooLarge,
    TooMany,
    /// So much was read in vain that going on would take more than linear time.
    TooTangled,
}

impl From<Fault> for Problem {
    fn from(fault: Fault) -> Self {
        let form = format!(r#"{OPENING_TAG}{{"name": "...", "arguments": {{...}}}}{CLOSING_TAG}"#);
        Self::whole(match fault {
            Fault::NotACall => format!("the call cannot be read; write it as {form}"),
            Fault::Truncated => format!(
                "the call is unfinished; write it again, close every string and brace, \
                 and end it with {CLOSING_TAG}"
            ),
            Fault::CutOff => "the reply met its length limit before the call ended; \
                              write it again, shorter or as several smaller calls"
                .to_owned(),
            Fault::Expected(what) => format!(
                r#"the call cannot be read: expected {what}; write it as {form}, with \" for a quote inside a string"#
            ),
            Fault::NestedCall => {
                format!("a value is not closed before another call begins; write it as {form}")
            }
            Fault::TooDeep => format!("the call is nested more than {MAX_DEPTH} levels deep"),
            Fault::TooLarge => {
                format!("the call is over {MAX_CALL_BYTES} bytes long; split it into smaller calls")
            }
            Fault::TooMany => format!(
                "a reply may hold {MAX_CALLS} calls; this one and any after it were not run"
            ),
            Fault::TooTangled => {
                format!("the reply holds too many broken calls to read on; write one as {form}")
            }
        })
    }
}
