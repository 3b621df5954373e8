//! Opening the database, and the connections that everything else shares.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use senota_events::{Code, Error, Result};
use sqlx::query::Query;
use sqlx::sqlite::{
    SqliteArguments, SqliteConnectOptions, SqlitePoolOptions, SqliteRow, SqliteSynchronous,
};
use sqlx::{ConnectOptions, Connection, Sqlite, SqliteConnection, SqlitePool, Transaction};
use tokio::sync::{Mutex, MutexGuard};

use crate::batch::Batch;
use crate::seal::Signer;
use crate::{Durability, migrations};

/// How long a write waits for another process's.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
const NEARLY_FULL: u64 = 1 << 20;
const MOST_READERS: u32 = 4;
const READER_LIFE: Duration = Duration::from_secs(30);

pub(crate) type Statement<'a> = Query<'a, Sqlite, SqliteArguments>;

/// A handle on the data folder. Clones share their connections.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    folder: PathBuf,
    database: Mutex<SqliteConnection>,
    pool: OnceLock<SqlitePool>,
    signer: OnceLock<Signer>,
}

impl Store {
    /// Opens the store in `folder`, creating or migrating the database as needed.
    pub async fn open(folder: &Path) -> Result<Self> {
        let connection = options(folder).connect().await.map_err(|cause| failure(folder, cause))?;
        let (database, pool) = (Mutex::new(connection), OnceLock::new());
        let (folder, signer) = (folder.to_owned(), OnceLock::new());
        let store = Self(Arc::new(Shared { folder, database, pool, signer }));
        migrations::run(&store).await?;
        Ok(store)
    }

    /// From here on, reads have connections of their own, so that no reader holds up a turn.
    pub fn read_apart(&self) {
        self.pool();
    }

    /// Closes the database if this is its last handle, which folds the write-ahead log into it.
    pub async fn close(self) -> Result<()> {
        let Some(Shared { folder, database, pool, .. }) = Arc::into_inner(self.0) else {
            return Ok(());
        };
        if let Some(pool) = pool.get() {
            pool.close().await;
        }
        database.into_inner().close().await.map_err(|cause| failure(&folder, cause))
    }

    /// The data folder.
    pub fn folder(&self) -> &Path {
        &self.0.folder
    }

    pub(crate) fn signer(&self) -> Result<&Signer> {
        if let Some(signer) = self.0.signer.get() {
            return Ok(signer);
        }
        let signer = Signer::load(self.folder())?;
        Ok(self.0.signer.get_or_init(|| signer))
    }

    /// Runs file work on a thread that may block.
    pub(crate) async fn off_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> std::io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let done = tokio::task::spawn_blocking(work).await.map_err(|cause| self.failure(cause))?;
        done.map_err(|cause| self.failure(cause))
    }

    pub(crate) fn pool(&self) -> &SqlitePool {
        self.0.pool.get_or_init(|| {
            SqlitePoolOptions::new()
                .max_connections(MOST_READERS)
                .idle_timeout(READER_LIFE)
                .test_before_acquire(false)
                .connect_lazy_with(options(self.folder()))
        })
    }

    pub(crate) async fn database(&self) -> MutexGuard<'_, SqliteConnection> {
        self.0.database.lock().await
    }

    /// The rows of a query, each made into something by `read`.
    pub(crate) async fn all<T>(
        &self,
        query: Statement<'_>,
        read: impl Fn(&SqliteRow) -> sqlx::Result<T>,
    ) -> Result<Vec<T>> {
        let rows = match self.0.pool.get() {
            Some(pool) => query.fetch_all(pool).await,
            None => query.fetch_all(&mut *self.database().await).await,
        };
        rows.and_then(|rows| rows.iter().map(read).collect()).map_err(|cause| self.failure(cause))
    }

    /// The one row of a query, if it has one.
    pub(crate) async fn one<T>(
        &self,
        query: Statement<'_>,
        read: impl Fn(&SqliteRow) -> sqlx::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(query, read).await?.pop())
    }

    pub(crate) async fn commit(&self, batch: Batch) -> Result<()> {
        batch.commit(&mut *self.database().await).await.map_err(|cause| self.failure(cause))
    }

    /// The error for something that went wrong in the data folder.
    pub fn failure(&self, cause: impl Display) -> Error {
        failure(self.folder(), cause)
    }
}

/// Begins a transaction that reads as well as writes. One that only writes is a [`Batch`].
pub(crate) async fn begin(
    connection: &mut SqliteConnection,
    durability: Durability,
) -> sqlx::Result<Transaction<'_, Sqlite>> {
    sqlx::raw_sql(durability.pragma()).execute(&mut *connection).await?;
    connection.begin_with("BEGIN IMMEDIATE").await
}

pub(crate) fn options(folder: &Path) -> SqliteConnectOptions {
    SqliteConnectOptions::new()
        .filename(folder.join("senota.db"))
        .create_if_missing(true)
        .busy_timeout(BUSY_TIMEOUT)
        .synchronous(SqliteSynchronous::Normal)
        // Otherwise copies of an erased session's text would stay in the file's free pages.
        .pragma("secure_delete", "ON")
        .disable_statement_logging()
}

fn failure(folder: &Path, cause: impl Display) -> Error {
    // SQLite reports a full disk in several ways, some of them as a mere I/O error.
    let free = rustix::fs::statvfs(folder).map(|disk| disk.f_bavail * disk.f_frsize);
    let code =
        if free.is_ok_and(|free| free < NEARLY_FULL) { Code::DiskFull } else { Code::StoreFailed };
    code.with("path", folder.display()).with("cause", cause)
}
