//! Finding and listing sessions, and what is kept of them outside their journals.

use jiff::Timestamp;
use senota_api::{Page, Session, Status, Variables};
use senota_events::{Code, Participant, PersonaName, Result, SessionId};
use sqlx::Row;
use sqlx::sqlite::SqliteRow;

use crate::batch::Batch;
use crate::lease::Lease;
use crate::row::{self, Columns};
use crate::{Durability, Store};

/// The persona of the session `s` that was last addressed or had the last turn, or else its first.
macro_rules! last_speaker {
    () => {
        "(SELECT substr(participant, 9) FROM participants
          WHERE session = s.id AND participant LIKE 'persona:%'
          ORDER BY addressed_at DESC, rowid LIMIT 1)"
    };
}

pub(crate) use last_speaker;

macro_rules! select_sessions {
    ($rest:literal) => {
        concat!(
            "SELECT id, workspace, title, status, created_at, updated_at, archived_at, creator,
                    delivery, model, mode, parent, forked_from,
                (SELECT json_group_array(participant ORDER BY rowid) FROM participants
                 WHERE session = s.id) AS participants,
                coalesce((SELECT persona FROM inbox WHERE session = s.id AND kind = 'question'
                          ORDER BY id DESC LIMIT 1), ",
            last_speaker!(),
            ") AS persona,
                (SELECT name FROM personas WHERE main_session = s.id) AS main_of,
                (SELECT json_group_array(target) FROM session_references
                 WHERE session = s.id) AS targets,
                (SELECT max(seq) FROM events WHERE session = s.id) AS last_seq,
                (SELECT count(*) FROM tickets
                 WHERE session = s.id AND state <> 'done' AND state = 'queued') AS queued
             FROM sessions s ",
            $rest
        )
    };
}

/// Which sessions to list.
#[derive(Default)]
pub struct SessionFilter<'a> {
    /// The archived ones in place of the others.
    pub archived: bool,
    /// Only those lent this folder; empty for those with none.
    pub workspace: Option<&'a str>,
    /// Only those in which this persona takes part.
    pub persona: Option<&'a PersonaName>,
    /// Only those that this one made.
    pub creator: Option<&'a Participant>,
    /// Only those that this one made or takes part in.
    pub member: Option<&'a Participant>,
}

/// How much work there is, in all sessions.
pub struct Load {
    /// The turns that are running.
    pub running: u32,
    /// The tickets that wait for a turn.
    pub queued: u32,
    /// The schedules that will fire.
    pub schedules: u32,
    /// The items in the inbox.
    pub inbox: u32,
}

impl Store {
    /// The most recently used sessions, newest first.
    pub async fn sessions(
        &self,
        filter: &SessionFilter<'_>,
        limit: u32,
        cursor: Option<&str>,
    ) -> Result<Page<Session>> {
        let (time, id) = match cursor.map(|cursor| cursor.split_once('.')) {
            Some(parts) => parts.ok_or_else(row::bad_cursor).map(|(time, id)| (Some(time), id))?,
            None => (None, ""),
        };
        let query = sqlx::query(select_sessions!(
            "INDEXED BY sessions_by_time
             WHERE (updated_at, id) < ($1, $2) AND (archived_at IS NOT NULL) = $3
               AND ($4 IS NULL OR workspace IS nullif($4, '')) AND creator = coalesce($5, creator)
               AND ($6 IS NULL OR EXISTS (SELECT 1 FROM participants
                    WHERE session = s.id AND participant = 'persona:' || $6))
               AND ($7 IS NULL OR creator = $7 OR EXISTS (SELECT 1 FROM participants
                    WHERE session = s.id AND participant = $7))
             ORDER BY updated_at DESC, id DESC LIMIT $8 + 1"
        ))
        .bind(row::cursor(time)?.unwrap_or(i64::MAX))
        .bind(id)
        .bind(filter.archived)
        .bind(filter.workspace)
        .bind(filter.creator.map(Participant::to_string))
        .bind(filter.persona.map(PersonaName::as_str))
        .bind(filter.member.map(Participant::to_string))
        .bind(limit);
        let sessions = self.all(query, |row| self.read_session(row)).await?;
        Ok(Page::cut(sessions, limit, |last| {
            format!("{}.{}", last.updated_at.as_microsecond(), last.id)
        }))
    }

    /// The session with this id.
    pub async fn session(&self, id: &SessionId) -> Result<Session> {
        self.find_session(id.as_str()).await
    }

    /// The one session whose id starts with `prefix`, in any letter case.
    pub async fn find_session(&self, prefix: &str) -> Result<Session> {
        let query =
            sqlx::query(select_sessions!("WHERE $1 <> '' AND id >= $1 AND id < $1 || '~' LIMIT 2"));
        let query = query.bind(prefix.trim().to_ascii_lowercase());
        let mut found = self.all(query, |row| self.read_session(row)).await?;
        if found.len() > 1 {
            return Err(Code::SessionAmbiguous.with("session", prefix));
        }
        found.pop().ok_or_else(|| Code::SessionNotFound.with("session", prefix))
    }

    /// The persona whose turn was the last in a session, or that has been addressed since.
    pub async fn last_speaker(&self, session: &SessionId) -> Result<Option<PersonaName>> {
        let query = sqlx::query(concat!(
            "SELECT ",
            last_speaker!(),
            " AS name FROM sessions s WHERE id = $1"
        ));
        Ok(self.one(query.bind(session.as_str()), |row| row.named_or_null("name")).await?.flatten())
    }

    /// The `provider/model` of a persona's last turn in a session.
    pub async fn last_model(
        &self,
        session: &SessionId,
        persona: &PersonaName,
    ) -> Result<Option<String>> {
        let query = sqlx::query(
            "SELECT model FROM participants WHERE session = $1 AND participant = 'persona:' || $2",
        );
        let query = query.bind(session.as_str()).bind(persona.as_str());
        Ok(self.one(query, |row| row.try_get(0)).await?.flatten())
    }

    /// The variables that a session's commands last got from a caller.
    pub async fn environment(&self, session: &SessionId) -> Result<Option<Variables>> {
        let query = sqlx::query("SELECT environment FROM sessions WHERE id = $1");
        Ok(self.one(query.bind(session.as_str()), |row| row.json("environment")).await?.flatten())
    }

    /// Keeps variables for the turns that no shell starts. They must hold no secret.
    pub async fn set_environment(&self, session: &SessionId, variables: &Variables) -> Result<()> {
        let mut batch = Batch::new(Durability::Written);
        batch.add("UPDATE sessions SET environment = ? WHERE id = ?");
        batch.bind(row::json(variables)).bind(session.as_str());
        self.commit(batch).await
    }

    /// Lets the participants of `session` read `target`, or takes that back.
    pub async fn set_reference(
        &self,
        session: &SessionId,
        target: &SessionId,
        is_set: bool,
    ) -> Result<()> {
        let mut batch = Batch::new(Durability::Flushed);
        batch.add(if is_set {
            "INSERT OR IGNORE INTO session_references (session, target) VALUES (?, ?)"
        } else {
            "DELETE FROM session_references WHERE session = ? AND target = ?"
        });
        batch.bind(session.as_str()).bind(target.as_str());
        self.commit(batch).await
    }

    /// Whether `reader` takes part in a session that references `target`.
    pub async fn is_referenced(&self, reader: &Participant, target: &SessionId) -> Result<bool> {
        let query = sqlx::query(
            "SELECT 1 FROM session_references JOIN participants USING (session)
             WHERE participant = $1 AND target = $2 LIMIT 1",
        );
        let query = query.bind(reader.to_string()).bind(target.as_str());
        Ok(self.one(query, |_| Ok(())).await?.is_some())
    }

    /// The sessions not used since `time` that are neither a main one nor have a schedule pending.
    pub async fn idle_sessions(&self, time: Timestamp) -> Result<Vec<SessionId>> {
        let query = sqlx::query(
            "SELECT id FROM sessions s WHERE updated_at < $1 AND archived_at IS NULL
               AND NOT EXISTS (SELECT 1 FROM personas WHERE main_session = s.id)
               AND NOT EXISTS (SELECT 1 FROM schedules
                               WHERE session = s.id AND state IN ('active', 'paused'))",
        );
        self.all(query.bind(time.as_microsecond()), |row| row.named("id")).await
    }

    /// The sessions that personas started from this one, at any depth.
    pub async fn descendants(&self, session: &SessionId) -> Result<Vec<SessionId>> {
        let query = sqlx::query(
            "WITH RECURSIVE family (id) AS (
                 SELECT id FROM sessions WHERE parent = $1
                 UNION SELECT s.id FROM sessions s JOIN family ON s.parent = family.id)
             SELECT id FROM family",
        );
        self.all(query.bind(session.as_str()), |row| row.named("id")).await
    }

    /// How much work there is.
    pub async fn load(&self) -> Result<Load> {
        let query = sqlx::query(
            "SELECT (SELECT count(*) FROM sessions WHERE status = 'running'),
                    (SELECT count(*) FROM tickets WHERE state <> 'done' AND state = 'queued'),
                    (SELECT count(*) FROM schedules WHERE state = 'active'),
                    (SELECT count(*) FROM inbox i JOIN sessions s ON s.id = i.session
                     WHERE s.archived_at IS NULL OR i.firing IS NOT NULL)",
        );
        let counts = self.one(query, row::tuple).await?;
        let (running, queued, schedules, inbox) = counts.unwrap_or_default();
        Ok(Load { running, queued, schedules, inbox })
    }

    fn read_session(&self, row: &SqliteRow) -> sqlx::Result<Session> {
        let (id, status) = (row.named("id")?, row.named("status")?);
        let is_dead = status == Status::Running && !Lease::is_held(self, &id);
        Ok(Session {
            id,
            status: if is_dead { Status::Interrupted } else { status },
            workspace: row.try_get("workspace")?,
            title: row.try_get("title")?,
            created_at: row.time("created_at")?,
            updated_at: row.time("updated_at")?,
            archived_at: row.time_or_null("archived_at")?,
            creator: row.named("creator")?,
            participants: row.json("participants")?,
            persona: row.named_or_null("persona")?,
            main_of: row.named_or_null("main_of")?,
            delivery: row.named_or_null("delivery")?,
            references: row.json("targets")?,
            model: row.try_get("model")?,
            mode: row.named_or_null("mode")?,
            parent: row.named_or_null("parent")?,
            forked_from: row.named_or_null("forked_from")?,
            last_seq: row.try_get("last_seq")?,
            queued: row.try_get("queued")?,
        })
    }
}
