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
    /// Unescaped text holds the tags that would end it, or goes on after the call's end.
    UnclearEnd,
    /// One object of arguments was due, and there are more.
    Several,
    /// One tool's arguments were due, and another is called.
    OtherTool,
    TooDeep,
    TooLarge,
    TooMany,
    /// So much was read in vain that going on would take more than linear time.
    TooTangled,
}

/// What the model was to write.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Call,
    Arguments,
}

impl Fault {
    pub(crate) fn is_limit(self) -> bool {
        use Fault::{CutOff, TooDeep, TooLarge, TooMany, TooTangled};
        matches!(self, CutOff | TooDeep | TooLarge | TooMany | TooTangled)
    }

    pub(crate) fn problem(self, form: Form) -> Problem {
        let (form, end) = match form {
            Form::Call => (
                format!(r#"{OPENING_TAG}{{"name": "...", "arguments": {{...}}}}{CLOSING_TAG}"#),
                CLOSING_TAG,
            ),
            Form::Arguments => ("one JSON object of arguments".to_owned(), "}"),
        };
        Problem::whole(match self {
            Self::NotACall => format!("the call cannot be read; write it as {form}"),
            Self::Truncated => format!(
                "the call is unfinished; write it again, close every string and brace, \
                 and end it with {end}"
            ),
            Self::CutOff => "the reply met its length limit before the call ended; \
                              write it again, shorter or as several smaller calls"
                .to_owned(),
            Self::Expected(what) => format!(
                r#"the call cannot be read: expected {what}; write it as {form}, with \" for a quote inside a string"#
            ),
            Self::NestedCall => {
                format!("a value is not closed before another call begins; write it as {form}")
            }
            Self::UnclearEnd => {
                "it is unclear where a parameter ends; keep every parameter inside \
                                 its call, and give text that holds such tags as a JSON string"
                    .to_owned()
            }
            Self::Several => format!("there are several objects; write only {form}"),
            Self::OtherTool => format!("this is a call of another tool; write only {form}"),
            Self::TooDeep => format!("the call is nested more than {MAX_DEPTH} levels deep"),
            Self::TooLarge => {
                format!("the call is over {MAX_CALL_BYTES} bytes long; split it into smaller calls")
            }
            Self::TooMany => format!(
                "a reply may hold {MAX_CALLS} calls; this one and any after it were not run"
            ),
            Self::TooTangled => {
                format!("the reply holds too many broken calls to read on; write one as {form}")
            }
        })
    }
}
