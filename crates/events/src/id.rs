//! Ids are short enough for a person to type and a small model to copy.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Crockford's base 32, which leaves out letters that look like digits.
const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

macro_rules! id {
    ($(#[$doc:meta])* $name:ident, $length:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(transparent)]
        #[schemars(inline)]
        pub struct $name(String);

        impl $name {
            /// A fresh random id.
            pub fn generate() -> Self {
                Self((0..$length).map(|_| char::from(ALPHABET[fastrand::usize(..32)])).collect())
            }

            /// Reads an id. What it accepts is safe to use as a file name.
            pub fn parse(text: &str) -> Option<Self> {
                let is_id = text.len() == $length && text.bytes().all(|b| ALPHABET.contains(&b));
                is_id.then(|| Self(text.to_owned()))
            }

            /// The id as text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(&self.0)
            }
        }
    };
}

id!(
    /// Names a session.
    SessionId, 12
);
id!(
    /// Names one try at an effect: a model request, or a call and its artifact.
    AttemptId, 12
);
id!(
    /// Names an approval rule.
    RuleId, 8
);
id!(
    /// Names a token. It is no secret.
    TokenId, 8
);
id!(
    /// Names a piece of work that a session has accepted, such as a message to answer.
    TicketId, 12
);
id!(
    /// Names a schedule.
    ScheduleId, 8
);

/// The address of a call's artifact: `senota://artifact/<id>`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(into = "String", try_from = "String")]
pub struct ArtifactUri(pub AttemptId);

const ARTIFACT_PREFIX: &str = "senota://artifact/";

impl fmt::Display for ArtifactUri {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{ARTIFACT_PREFIX}{}", self.0)
    }
}

impl FromStr for ArtifactUri {
    type Err = &'static str;

    /// Takes the whole address or the id alone.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        AttemptId::parse(text.strip_prefix(ARTIFACT_PREFIX).unwrap_or(text))
            .map(Self)
            .ok_or("an artifact's address is senota://artifact/ and twelve letters or digits")
    }
}

impl From<ArtifactUri> for String {
    fn from(uri: ArtifactUri) -> Self {
        uri.to_string()
    }
}

impl TryFrom<String> for ArtifactUri {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}
