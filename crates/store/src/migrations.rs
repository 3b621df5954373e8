//! Brings a database up to this version's schema. `user_version` counts the migrations applied.

use std::fs::File;

use senota_events::{Code, Result};
use sqlx::{AssertSqlSafe, Connection, SqliteConnection};

use crate::Store;
use crate::seal::Signer;

/// Append only: a released migration never changes. An apalis with new tables needs one too, even
/// if empty, since its own are applied only along with these.
const MIGRATIONS: &[&str] = &[
    include_str!("../migrations/0001_journal.sql"),
    include_str!("../migrations/0002_daemon.sql"),
    include_str!("../migrations/0003_spending.sql"),
    include_str!("../migrations/0004_evidence.sql"),
];
/// The journals of earlier formats are signed as they are found.
const FIRST_SIGNED_FORMAT: usize = 4;

pub(crate) async fn run(store: &Store) -> Result<()> {
    let connection = &mut *store.database().await;
    if pending(store, connection).await?.is_empty() {
        return Ok(());
    }
    // Switching to WAL does not wait for other processes, so they take turns here.
    let _turn = File::create(store.folder().join("migration.lock"))
        .and_then(|file| file.lock().map(|()| file))
        .map_err(|cause| store.failure(cause))?;
    let pending = pending(store, connection).await?;
    apply(connection, pending, store.signer()?).await.map_err(|cause| store.failure(cause))
}

async fn pending(
    store: &Store,
    connection: &mut SqliteConnection,
) -> Result<&'static [&'static str]> {
    let version: u32 = sqlx::query_scalar("PRAGMA user_version")
        .fetch_one(connection)
        .await
        .map_err(|cause| store.failure(cause))?;
    MIGRATIONS.get(version as usize..).ok_or_else(|| {
        Code::StoreTooNew
            .with("path", store.folder().display())
            .with("found", version)
            .with("known", MIGRATIONS.len())
    })
}

async fn apply(
    connection: &mut SqliteConnection,
    pending: &[&'static str],
    signer: &Signer,
) -> sqlx::Result<()> {
    sqlx::raw_sql("PRAGMA journal_mode = WAL").execute(&mut *connection).await?;
    let mut transaction = connection.begin_with("BEGIN IMMEDIATE").await?;
    // `SqliteStorage::setup` would also switch off flushing.
    apalis_sqlite::SqliteStorage::migrations().run(&mut *transaction).await?;
    for migration in pending {
        sqlx::raw_sql(*migration).execute(&mut *transaction).await?;
    }
    if MIGRATIONS.len() - pending.len() < FIRST_SIGNED_FORMAT {
        signer.seal_all(&mut transaction).await?;
    }
    let set_version = format!("PRAGMA user_version = {}", MIGRATIONS.len());
    sqlx::raw_sql(AssertSqlSafe(set_version)).execute(&mut *transaction).await?;
    transaction.commit().await?;
    connection.clear_cached_statements().await?;
    sqlx::raw_sql("PRAGMA shrink_memory").execute(connection).await.map(drop)
}
