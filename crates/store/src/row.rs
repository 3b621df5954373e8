//! Between Senota's types and the text and numbers of a row.

use jiff::Timestamp;
use senota_events::{Code, Result};
use serde::Serialize;
use serde::de::{DeserializeOwned, IntoDeserializer};
use sqlx::Row as _;
use sqlx::sqlite::SqliteRow;

/// Reads columns as Senota's types.
pub(crate) trait Columns {
    /// Text, as the id, name or case of an enumeration that it spells.
    fn named_or_null<T: DeserializeOwned>(&self, column: &str) -> sqlx::Result<Option<T>>;

    /// JSON. SQL's null reads as JSON's.
    fn json<T: DeserializeOwned>(&self, column: &str) -> sqlx::Result<T>;

    fn time_or_null(&self, column: &str) -> sqlx::Result<Option<Timestamp>>;

    fn named<T: DeserializeOwned>(&self, column: &str) -> sqlx::Result<T> {
        self.named_or_null(column)?.ok_or_else(|| sqlx::Error::ColumnNotFound(column.into()))
    }

    fn time(&self, column: &str) -> sqlx::Result<Timestamp> {
        self.time_or_null(column)?.ok_or_else(|| sqlx::Error::ColumnNotFound(column.into()))
    }
}

impl Columns for SqliteRow {
    fn named_or_null<T: DeserializeOwned>(&self, column: &str) -> sqlx::Result<Option<T>> {
        let read = |text: &str| T::deserialize(text.into_deserializer());
        let read: Result<_, serde::de::value::Error> =
            self.try_get::<Option<&str>, _>(column)?.map(read).transpose();
        read.map_err(sqlx::Error::decode)
    }

    fn json<T: DeserializeOwned>(&self, column: &str) -> sqlx::Result<T> {
        let text = self.try_get::<Option<&str>, _>(column)?.unwrap_or("null");
        serde_json::from_str(text).map_err(sqlx::Error::decode)
    }

    fn time_or_null(&self, column: &str) -> sqlx::Result<Option<Timestamp>> {
        let microseconds: Option<i64> = self.try_get(column)?;
        microseconds.map(Timestamp::from_microsecond).transpose().map_err(sqlx::Error::decode)
    }
}

/// A whole row, as a tuple.
pub(crate) fn tuple<T: for<'r> sqlx::FromRow<'r, SqliteRow>>(row: &SqliteRow) -> sqlx::Result<T> {
    T::from_row(row)
}

pub(crate) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored values are plain data")
}

pub(crate) fn now() -> i64 {
    Timestamp::now().as_microsecond()
}

/// A `seq` from a client, which may be larger than any that SQLite can hold.
pub(crate) fn seq(seq: u64) -> i64 {
    seq.try_into().unwrap_or(i64::MAX)
}

/// The number that a list's cursor is.
pub(crate) fn cursor(text: Option<&str>) -> Result<Option<i64>> {
    text.map(|text| text.parse().map_err(|_| bad_cursor())).transpose()
}

pub(crate) fn bad_cursor() -> senota_events::Error {
    Code::ValueInvalid.with("field", "cursor").with("cause", "it is not a next_cursor of this list")
}
