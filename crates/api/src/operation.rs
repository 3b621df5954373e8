//! What every operation has, and the shapes that they share.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use senota_events::Error;
use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Number;
use strum::IntoStaticStr;

use crate::{Level, Scope};

/// What every route's path starts with.
pub const PREFIX: &str = "/api/v1";

const USUAL_PAGE: u32 = 100;
const LARGEST_PAGE: u32 = 1000;

/// Something that a client can ask for.
///
/// The fields that its path names go in the path. The others go in a JSON body, or in the query if
/// its method has no body.
pub trait Operation: Serialize + DeserializeOwned + JsonSchema + Send + 'static {
    /// What comes back. `()` is an empty response.
    type Reply: Serialize + DeserializeOwned + JsonSchema + Send + 'static;

    /// Where it is, and who may ask for it.
    const ROUTE: Route;
}

/// Where an operation is, and who may ask for it.
#[derive(Clone, Copy, Debug)]
pub struct Route {
    /// The operation's name.
    pub name: &'static str,
    /// Its method.
    pub method: Method,
    /// Its path after [`PREFIX`], with `{field}` for each field in it.
    pub path: &'static str,
    /// The status of success. 202 becomes 200 for a caller who waited.
    pub status: u16,
    /// The lowest level that may ask.
    pub level: Level,
    /// The scope that a token needs, if any.
    pub scope: Option<Scope>,
}

impl Route {
    /// The fields that are part of the path.
    pub fn path_fields(&self) -> impl Iterator<Item = &'static str> {
        self.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'))
    }
}

/// An HTTP method.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "UPPERCASE")]
#[expect(missing_docs, reason = "HTTP defines them")]
pub enum Method {
    Get,
    Post,
    Put,
    Patch,
    Delete,
}

impl Method {
    /// Whether its requests carry their fields as JSON.
    pub fn has_body(self) -> bool {
        !matches!(self, Self::Get | Self::Delete)
    }
}

/// Part of a list.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "{T}Page")]
pub struct Page<T> {
    /// The items.
    pub items: Vec<T>,
    /// Gets the next part. Null after the last.
    pub next_cursor: Option<String>,
}

impl<T> Page<T> {
    /// A list that has no more parts.
    pub fn whole(items: Vec<T>) -> Self {
        Self { items, next_cursor: None }
    }

    /// The same page of other items.
    pub fn map<U>(self, change: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(change).collect(), next_cursor: self.next_cursor }
    }

    /// The first `size` of `items`, which holds one more if the list goes on.
    pub fn cut(mut items: Vec<T>, size: u32, cursor: impl Fn(&T) -> String) -> Self {
        let goes_on = items.len() > size as usize;
        items.truncate(size as usize);
        Self { next_cursor: items.last().filter(|_| goes_on).map(cursor), items }
    }
}

/// How many items a page has, given the `limit` that was asked for.
pub fn page_size(limit: Option<NonZeroU32>) -> u32 {
    limit.map_or(USUAL_PAGE, |limit| limit.get().min(LARGEST_PAGE))
}

/// Reads a whole number that may be written as `5.0`, which JSON does not tell from `5`.
pub(crate) fn whole<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: DeserializeOwned,
{
    let number = Option::<Number>::deserialize(deserializer)?.map(|number| match number.as_f64() {
        Some(float) if number.is_f64() && float.fract() == 0.0 => format!("{float:.0}"),
        _ => number.to_string(),
    });
    number.map(|number| serde_json::from_str(&number).map_err(de::Error::custom)).transpose()
}

/// The body of every response that is not a success.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Refusal {
    /// Why.
    pub error: Error,
}

/// Declares operations: `METHOD "path" => status Reply, level, scope;` and then the fields.
macro_rules! operations {
    ($(
        $(#[$about:meta])*
        $method:ident $path:literal => $status:literal $reply:ty, $level:ident $(, $scope:ident)?;
        pub struct $name:ident $fields:tt
    )*) => {$(
        $(#[$about])*
        #[derive(Clone, Default, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name $fields

        impl $crate::Operation for $name {
            type Reply = $reply;

            const ROUTE: $crate::Route = $crate::Route {
                name: stringify!($name),
                method: $crate::Method::$method,
                path: $path,
                status: $status,
                level: $crate::Level::$level,
                scope: [$(Some($crate::Scope::$scope),)? None][0],
            };
        }
    )*};
}

pub(crate) use operations;
