//! The statements of one transaction, sent to the database's thread together.
//!
//! Waking that thread costs more than a small insert does, and a step makes about ten.

use sqlx::sqlite::SqliteArguments;
use sqlx::{Arguments, AssertSqlSafe, Encode, Sqlite, SqliteConnection, Type};

use crate::Durability;

pub(crate) struct Batch {
    sql: String,
    arguments: sqlx::Result<SqliteArguments>,
}

impl Batch {
    pub(crate) fn new(durability: Durability) -> Self {
        let synchronous = match durability {
            Durability::Written => "NORMAL",
            Durability::Flushed => "FULL",
        };
        let sql = format!("PRAGMA synchronous = {synchronous}; BEGIN IMMEDIATE;");
        Self { sql, arguments: Ok(SqliteArguments::default()) }
    }

    /// Adds a statement, whose `?` marks the following binds fill in order.
    pub(crate) fn add(&mut self, statement: &'static str) -> &mut Self {
        self.sql.extend([statement, ";"]);
        self
    }

    pub(crate) fn bind<'a>(&mut self, value: impl Encode<'a, Sqlite> + Type<Sqlite>) -> &mut Self {
        if let Ok(Err(cause)) = self.arguments.as_mut().map(|arguments| arguments.add(value)) {
            self.arguments = Err(sqlx::Error::Encode(cause));
        }
        self
    }

    /// Runs all of the statements or none.
    pub(crate) async fn commit(self, connection: &mut SqliteConnection) -> sqlx::Result<()> {
        let query = sqlx::query_with(AssertSqlSafe(self.sql + "COMMIT"), self.arguments?);
        let done = query.execute(&mut *connection).await;
        if done.is_err() {
            // This fails if SQLite has rolled back already, as it does on a full disk.
            let _ = sqlx::raw_sql("ROLLBACK").execute(connection).await;
        }
        done.map(drop)
    }
}
