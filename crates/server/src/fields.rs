//! An operation's fields, gathered from a path and a query or a body.

use std::collections::BTreeMap;
use std::fmt::Display;

use senota_events::{Code, Error, Result};
use serde::de::DeserializeOwned;
use serde::de::value::MapDeserializer;
use serde_json::value::{RawValue, to_raw_value};

pub(crate) enum Fields {
    /// As a query string, in which only their types tell numbers from text.
    Query(String),
    /// Each as its JSON text, so that a body never becomes a tree many times its size.
    Json(BTreeMap<String, Box<RawValue>>),
}

impl Fields {
    pub(crate) fn of_query(path: &[(String, String)], query: &str) -> Self {
        let mut fields = form_urlencoded::Serializer::new(String::new());
        Self::Query(format!("{}&{query}", fields.extend_pairs(path).finish()))
    }

    /// No body is the same as an empty object.
    pub(crate) fn of_body(path: &[(String, String)], body: &[u8]) -> Result<Self> {
        let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii();
        let read = serde_json::from_slice(if body.is_empty() { b"{}" } else { body });
        let mut fields: BTreeMap<_, Box<RawValue>> =
            read.map_err(|cause| invalid(format!("the body must be a JSON object: {cause}")))?;
        for (name, value) in path {
            let given = fields.insert(name.clone(), to_raw_value(value).map_err(invalid)?);
            let given = given.map(|given| serde_json::from_str::<Option<String>>(given.get()));
            if given.is_some_and(|given| {
                !given.is_ok_and(|given| given.is_none_or(|given| given == *value))
            }) {
                let cause = "it is given outside the body, and another in it";
                return Err(Code::ValueInvalid.with("field", name).with("cause", cause));
            }
        }
        Ok(Self::Json(fields))
    }

    /// Whether the caller waits for the end of what it asks for.
    pub(crate) fn waits(&self) -> bool {
        matches!(self, Self::Json(fields) if fields.get("wait").is_some_and(|wait| wait.get() == "true"))
    }

    /// Adds a field, unless it is there.
    pub(crate) fn default_to(&mut self, name: &str, value: &str) {
        if let (Self::Json(fields), Ok(value)) = (self, to_raw_value(value)) {
            fields.entry(name.to_owned()).or_insert(value);
        }
    }

    /// An error names the field that is wrong.
    pub(crate) fn read<T: DeserializeOwned>(&self) -> Result<T> {
        match self {
            Self::Query(query) => {
                let pairs = form_urlencoded::parse(query.as_bytes());
                serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs))
                    .map_err(invalid)
            }
            Self::Json(fields) => {
                let pairs = fields.iter().map(|(name, value)| (name.as_str(), &**value));
                let object = MapDeserializer::<_, serde_json::Error>::new(pairs);
                serde_path_to_error::deserialize(object).map_err(|cause| {
                    // The place counts from the start of the field, which would only mislead.
                    let cause = cause.to_string();
                    invalid(cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause))
                })
            }
        }
    }
}

pub(crate) fn invalid(cause: impl Display) -> Error {
    Code::RequestInvalid.with("cause", cause)
}
