//! The statements of one transaction, sent to the database's thread together.
//!
//! Waking that thread costs more than a small insert does, and a step makes about ten.

use sqlx::sqlite::SqliteArguments;
use sqlx::{Arguments, AssertSqlSafe, Encode, Sqlite, SqliteConnection, Type};

use crate::Durability;

pub(crate) struct Batch {
    durability: Durability,
    sql: String,
    arguments: sqlx::Result<SqliteArguments>,
}

impl Batch {
    pub(crate) fn new(durability: Durability) -> Self {
        Self { durability, sql: String::new(), arguments: Ok(SqliteArguments::default()) }
    }

    /// Adds a statement, whose `?` marks the following binds fill in order.
    pub(crate) fn add(&mut self, statement: &'static str) -> &mut Self {
        self.sql.extend([";", statement]);
        self
    }

    /// Goes on with the last statement.
    pub(crate) fn more(&mut self, part: &'static str) -> &mut Self {
        self.sql.extend([" ", part]);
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
        let sql = format!("{} BEGIN IMMEDIATE{}; COMMIT", self.durability.pragma(), self.sql);
        let query = sqlx::query_with(AssertSqlSafe(sql), self.arguments?);
        let done = query.execute(&mut *connection).await;
        if done.is_err() {
            // This fails if SQLite has rolled back already, as it does on a full disk.
            let _ = sqlx::raw_sql("ROLLBACK").execute(connection).await;
        }
        done.map(drop)
    }

    /// Runs the statements as part of a transaction that is already open.
    pub(crate) async fn run_within(self, transaction: &mut SqliteConnection) -> sqlx::Result<()> {
        let query = sqlx::query_with(AssertSqlSafe(self.sql), self.arguments?);
        query.execute(transaction).await.map(drop)
    }
}
