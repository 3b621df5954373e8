//! What master decides of a persona. It is kept here, where the persona cannot change it.

use senota_api::Persona;
use senota_events::{Code, PersonaName, Result, SessionId};
use sqlx::Row;
use sqlx::sqlite::SqliteRow;

use crate::batch::Batch;
use crate::row::{self, Columns};
use crate::{Durability, Store};

macro_rules! select_personas {
    ($rest:literal) => {
        concat!(
            "SELECT *, (SELECT json_group_array(partner) FROM partners WHERE persona = name)
                       AS partners FROM personas ",
            $rest
        )
    };
}

impl Store {
    /// Every persona, oldest first.
    pub async fn personas(&self) -> Result<Vec<Persona>> {
        self.all(sqlx::query(select_personas!("ORDER BY created_at")), read).await
    }

    /// The persona of this name, in any letter case.
    pub async fn persona(&self, name: &str) -> Result<Persona> {
        let query = sqlx::query(select_personas!("WHERE key = $1")).bind(key(name.trim()));
        self.one(query, read).await?.ok_or_else(|| Code::PersonaNotFound.with("persona", name))
    }

    /// Adds a persona, or changes its system text, model and tools.
    pub async fn save_persona(&self, persona: &Persona) -> Result<()> {
        let mut batch = Batch::new(Durability::Flushed);
        batch
            .add(
                "INSERT INTO personas (key, name, system, model, tools, created_at)
                 VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE
                 SET system = excluded.system, model = excluded.model, tools = excluded.tools",
            )
            .bind(key(persona.name.as_str()))
            .bind(persona.name.as_str())
            .bind(&persona.system)
            .bind(&persona.model)
            .bind(persona.tools.as_ref().map(row::json))
            .bind(persona.created_at.as_microsecond());
        self.commit(batch).await
    }

    /// Changes a persona's model and nothing else.
    pub async fn set_persona_model(&self, name: &PersonaName, model: &str) -> Result<()> {
        let mut batch = Batch::new(Durability::Flushed);
        batch.add("UPDATE personas SET model = ? WHERE name = ?").bind(model).bind(name.as_str());
        self.commit(batch).await
    }

    /// Removes a persona and its pairings. Its revisions stay, as its folder does.
    pub async fn remove_persona(&self, name: &PersonaName) -> Result<()> {
        let mut batch = Batch::new(Durability::Flushed);
        batch.add("DELETE FROM personas WHERE name = ?").bind(name.as_str());
        batch.add("DELETE FROM partners WHERE ? IN (persona, partner)").bind(name.as_str());
        self.commit(batch).await
    }

    /// Lets `persona` hand tasks to `partner`, or takes that back.
    pub async fn set_partner(
        &self,
        persona: &PersonaName,
        partner: &PersonaName,
        is_paired: bool,
    ) -> Result<()> {
        let mut batch = Batch::new(Durability::Flushed);
        batch.add(if is_paired {
            "INSERT OR IGNORE INTO partners (persona, partner) VALUES (?, ?)"
        } else {
            "DELETE FROM partners WHERE persona = ? AND partner = ?"
        });
        batch.bind(persona.as_str()).bind(partner.as_str());
        self.commit(batch).await
    }

    /// Makes `session` a persona's main one, unless it has one by now.
    pub async fn offer_main_session(&self, name: &PersonaName, session: &SessionId) -> Result<()> {
        let mut batch = Batch::new(Durability::Flushed);
        batch.add("UPDATE personas SET main_session = coalesce(main_session, ?) WHERE name = ?");
        batch.bind(session.as_str()).bind(name.as_str());
        self.commit(batch).await
    }
}

fn key(name: &str) -> String {
    name.to_lowercase()
}

fn read(row: &SqliteRow) -> sqlx::Result<Persona> {
    Ok(Persona {
        name: row.named("name")?,
        system: row.try_get("system")?,
        model: row.try_get("model")?,
        tools: row.json("tools")?,
        partners: row.json("partners")?,
        main_session: row.named_or_null("main_session")?,
        created_at: row.time("created_at")?,
    })
}
