//! Removes old content and leaves signed tombstones, and clears away files that nothing names.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use senota_events::{Result, SessionId};
use sqlx::Row;

use crate::batch::Batch;
use crate::row::{self, Columns};
use crate::store::begin;
use crate::{Durability, Store, seal};

/// In one transaction, which holds up every turn.
const PRUNED_AT_ONCE: usize = 256;
/// An import or a diff has a spool for a moment, with no call to vouch for it.
const SPOOL_GRACE: Duration = Duration::from_hours(1);

impl Store {
    /// When each output or diff that is still kept was last given, and its size.
    pub async fn kept_contents(&self) -> Result<Vec<(Timestamp, u64)>> {
        let query = sqlx::query(
            "SELECT used_at, bytes FROM contents WHERE tombstone IS NULL AND bytes > 0",
        );
        self.all(query, |row| Ok((row.time("used_at")?, row.try_get("bytes")?))).await
    }

    /// Prunes what no call has given since `time`.
    pub async fn prune(&self, time: Timestamp) -> Result<()> {
        let _alone = self.hold_for_pruning().await?;
        let old = sqlx::query(
            "SELECT sha256 FROM contents WHERE tombstone IS NULL AND bytes > 0 AND used_at <= $1",
        );
        let old: Vec<String> =
            self.all(old.bind(time.as_microsecond()), |row| row.try_get(0)).await?;
        for part in old.chunks(PRUNED_AT_ONCE) {
            let mut batch = Batch::new(Durability::Flushed);
            for sha256 in part {
                // A tombstone would hide that it was damaged.
                if self.check(sha256).await.is_ok() {
                    self.bury(&mut batch, sha256)?
                        .more("AND used_at <= ?")
                        .bind(time.as_microsecond());
                }
            }
            self.commit(batch).await?;
        }
        self.sweep().await
    }

    /// Signs anew the tombstones of a session that the key `previous` had signed.
    pub(crate) async fn adopt_tombstones(&self, session: &SessionId, previous: &str) -> Result<()> {
        let query = sqlx::query(
            "SELECT DISTINCT sha256, tombstone FROM artifacts JOIN contents ON sha256 IN (output, diff)
             WHERE session = $1 AND tombstone IS NOT NULL",
        );
        let buried: Vec<(String, Vec<u8>)> =
            self.all(query.bind(session.as_str()), row::tuple).await?;
        let (key, mut batch) =
            (hex::decode(previous).unwrap_or_default(), Batch::new(Durability::Written));
        for (sha256, _) in
            buried.iter().filter(|it| seal::holds(&key, &seal::of_pruned(&it.0), &it.1))
        {
            self.bury(&mut batch, sha256)?.more("AND tombstone IS NOT NULL");
        }
        self.commit(batch).await
    }

    fn bury<'a>(&self, batch: &'a mut Batch, sha256: &str) -> Result<&'a mut Batch> {
        let statement =
            batch.add("UPDATE contents SET content = NULL, tombstone = ? WHERE sha256 = ?");
        Ok(statement.bind(self.signer()?.sign(&seal::of_pruned(sha256))).bind(sha256))
    }

    /// Removes the files that no row names, and the log's copies of what was removed.
    pub(crate) async fn sweep(&self) -> Result<()> {
        let mut database = self.database().await;
        let swept = async {
            // No commit can start to name a file meanwhile, and one that follows puts it back.
            let mut transaction = begin(&mut database, Durability::Written).await?;
            let named = sqlx::query(
                "SELECT sha256 FROM contents WHERE tombstone IS NULL AND content IS NULL
                 UNION ALL SELECT id FROM attempts WHERE kind = 'call' AND outcome IS NULL",
            );
            let rows = named.fetch_all(&mut *transaction).await?;
            let named = rows.iter().map(|row| Ok(row::tuple::<(String,)>(row)?.0));
            let named = named.collect::<sqlx::Result<HashSet<_>>>()?;
            remove_others(&self.blob_folder(), &named, Duration::ZERO)?;
            remove_others(&self.index_folder(), &named, Duration::ZERO)?;
            remove_others(&self.spool_folder(), &named, SPOOL_GRACE)?;
            transaction.rollback().await?;
            sqlx::raw_sql("PRAGMA wal_checkpoint(TRUNCATE)").execute(&mut *database).await
        };
        swept.await.map(drop).map_err(|cause| self.failure(cause))
    }

    /// While this is held, nothing is pruned or erased.
    pub(crate) async fn hold_off_pruning(&self) -> Result<File> {
        self.pruning_lock(File::lock_shared).await
    }

    pub(crate) async fn hold_for_pruning(&self) -> Result<File> {
        self.pruning_lock(File::lock).await
    }

    async fn pruning_lock(&self, lock: fn(&File) -> io::Result<()>) -> Result<File> {
        let path = self.folder().join("pruning.lock");
        self.off_thread(move || File::create(path).and_then(|file| lock(&file).map(|()| file)))
            .await
    }
}

fn remove_others(folder: &Path, named: &HashSet<String>, grace: Duration) -> io::Result<()> {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let age =
            entry.metadata().and_then(|file| file.modified()).ok().and_then(|at| at.elapsed().ok());
        if age.unwrap_or_default() >= grace
            && !named.contains(&*entry.file_name().to_string_lossy())
        {
            match fs::remove_file(entry.path()) {
                Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(cause),
                _ => {}
            }
        }
    }
    Ok(())
}
