//! Opening the database, and the connection that everything else shares.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use senota_events::{Code, Error, Result};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection, SqliteConnection};
use tokio::sync::{Mutex, MutexGuard};

use crate::batch::Batch;
use crate::migrations;

/// How long a write waits for another process's.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

/// A handle on the data folder. Clones share one connection.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    folder: PathBuf,
    database: Mutex<SqliteConnection>,
}

impl Store {
    /// Opens the store in `folder`, creating or migrating the database as needed.
    pub async fn open(folder: &Path) -> Result<Self> {
        let options = SqliteConnectOptions::new()
            .filename(folder.join("senota.db"))
            .create_if_missing(true)
            .busy_timeout(BUSY_TIMEOUT)
            .disable_statement_logging();
        let connection = options.connect().await.map_err(|cause| failure(folder, cause))?;
        let database = Mutex::new(connection);
        let store = Self(Arc::new(Shared { folder: folder.to_owned(), database }));
        migrations::run(&store).await?;
        Ok(store)
    }

    /// Closes the database if this is its last handle, which folds the write-ahead log into it.
    pub async fn close(self) -> Result<()> {
        let Some(Shared { folder, database }) = Arc::into_inner(self.0) else { return Ok(()) };
        database.into_inner().close().await.map_err(|cause| failure(&folder, cause))
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.0.folder
    }

    pub(crate) async fn database(&self) -> MutexGuard<'_, SqliteConnection> {
        self.0.database.lock().await
    }

    pub(crate) async fn commit(&self, batch: Batch) -> Result<()> {
        batch.commit(&mut *self.database().await).await.map_err(|cause| self.failure(cause))
    }

    pub(crate) fn failure(&self, cause: impl Display) -> Error {
        failure(self.folder(), cause)
    }
}

fn failure(folder: &Path, cause: impl Display) -> Error {
    Code::StoreFailed.with("path", folder.display()).with("cause", cause)
}
