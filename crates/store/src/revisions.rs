//! Every state that a persona's files have had.

use std::collections::BTreeMap;

use jiff::Timestamp;
use senota_api::Page;
use senota_events::{Participant, PersonaName, Result, SessionId};
use sqlx::Row;

use crate::batch::Batch;
use crate::row::{self, Columns};
use crate::{Durability, Store};

/// Who changed a file, and where.
#[derive(Clone, Debug, Default)]
pub struct Edit {
    /// `None` for a change that was found on disk.
    pub author: Option<Participant>,
    /// The session in which a persona made it.
    pub session: Option<SessionId>,
}

/// One revision, with both sides of it.
pub struct Change {
    /// Its id.
    pub id: i64,
    /// The file's name.
    pub file: String,
    /// Who made it.
    pub edit: Edit,
    /// When.
    pub at: Timestamp,
    /// The text before; `None` if there was no such file.
    pub before: Option<String>,
    /// The text after.
    pub after: Option<String>,
}

impl Store {
    /// The text of each of a persona's files at its last revision.
    pub async fn revised_files(&self, persona: &PersonaName) -> Result<BTreeMap<String, String>> {
        let query = sqlx::query(
            "SELECT file, text FROM revisions WHERE text IS NOT NULL
               AND id IN (SELECT max(id) FROM revisions WHERE persona = $1 GROUP BY file)",
        );
        let files = self.all(query.bind(persona.as_str()), row::tuple).await?;
        Ok(files.into_iter().collect())
    }

    /// Records that a file now has this text, or is gone.
    pub async fn add_revision(
        &self,
        persona: &PersonaName,
        file: &str,
        text: Option<&str>,
        edit: &Edit,
    ) -> Result<()> {
        let mut batch = Batch::new(Durability::Flushed);
        batch
            .add(
                "INSERT INTO revisions (persona, file, text, author, session, at)
                 VALUES (?, ?, ?, ?, ?, ?)",
            )
            .bind(persona.as_str())
            .bind(file)
            .bind(text)
            .bind(edit.author.as_ref().map(Participant::to_string))
            .bind(edit.session.as_ref().map(SessionId::as_str))
            .bind(row::now());
        self.commit(batch).await
    }

    /// A persona's revisions, newest first.
    pub async fn revisions(
        &self,
        persona: &PersonaName,
        file: Option<&str>,
        limit: u32,
        cursor: Option<&str>,
    ) -> Result<Page<Change>> {
        let query = sqlx::query(
            "SELECT *, (SELECT text FROM revisions
                        WHERE persona = r.persona AND file = r.file AND id < r.id
                        ORDER BY id DESC LIMIT 1) AS before
             FROM revisions r WHERE +persona = $1 AND file = coalesce($2, file) AND id < $3
             ORDER BY id DESC LIMIT $4 + 1",
        )
        .bind(persona.as_str())
        .bind(file)
        .bind(row::cursor(cursor)?.unwrap_or(i64::MAX))
        .bind(limit);
        let changes = self.all(query, |row| {
            let (author, session) = (row.named_or_null("author")?, row.named_or_null("session")?);
            Ok(Change {
                id: row.try_get("id")?,
                file: row.try_get("file")?,
                edit: Edit { author, session },
                at: row.time("at")?,
                before: row.try_get("before")?,
                after: row.try_get("text")?,
            })
        });
        Ok(Page::cut(changes.await?, limit, |change| change.id.to_string()))
    }
}
