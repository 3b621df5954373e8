//! Tokens. Only the hash of each secret is kept.

use senota_api::{Token, TokenLevel};
use senota_events::{Code, Result, TokenId};
use sha2::{Digest, Sha256};
use sqlx::Row;
use sqlx::sqlite::SqliteRow;

use crate::batch::Batch;
use crate::row::{self, Columns};
use crate::{Durability, Store};

impl Store {
    /// Keeps a token. Its secret must be too random to guess, since it is hashed only once.
    pub async fn add_token(&self, token: &Token, secret: &str) -> Result<()> {
        let mut batch = Batch::new(Durability::Flushed);
        batch
            .add(
                "INSERT INTO tokens (id, sha256, name, level, scopes, personas, created_at, expires_at)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            )
            .bind(token.id.as_str())
            .bind(hex::encode(Sha256::digest(secret)))
            .bind(&token.name)
            .bind(token.level.to_string())
            .bind(token.scopes.as_ref().map(row::json))
            .bind(token.personas.as_ref().map(row::json))
            .bind(token.created_at.as_microsecond())
            .bind(token.expires_at.map(jiff::Timestamp::as_microsecond));
        self.commit(batch).await
    }

    /// Every token, oldest first.
    pub async fn tokens(&self) -> Result<Vec<Token>> {
        self.all(sqlx::query("SELECT * FROM tokens ORDER BY rowid"), read).await
    }

    /// The token with this id, in any letter case.
    pub async fn token(&self, id: &str) -> Result<Token> {
        let query = sqlx::query("SELECT * FROM tokens WHERE id = lower(trim($1))").bind(id);
        self.one(query, read).await?.ok_or_else(|| Code::TokenNotFound.with("token", id))
    }

    /// The token whose secret this is.
    pub async fn token_by_secret(&self, secret: &str) -> Result<Option<Token>> {
        let query = sqlx::query("SELECT * FROM tokens WHERE sha256 = $1");
        self.one(query.bind(hex::encode(Sha256::digest(secret))), read).await
    }

    /// The token with this id, or the one working token with this name.
    pub async fn find_token(&self, id_or_name: &str) -> Result<Token> {
        let query = sqlx::query("SELECT * FROM tokens WHERE name = $1 AND revoked_at IS NULL");
        match (self.token(id_or_name).await, &self.all(query.bind(id_or_name), read).await?[..]) {
            (Err(_), [named]) => Ok(named.clone()),
            (by_id, _) => by_id,
        }
    }

    /// Changes a token's level. Schedules that it made as an admin end with that.
    pub async fn set_token_level(&self, token: &Token, level: TokenLevel) -> Result<()> {
        let mut batch = Batch::new(Durability::Flushed);
        batch.add("UPDATE tokens SET level = ? WHERE id = ?");
        batch.bind(level.to_string()).bind(token.id.as_str());
        if (token.level, level) == (TokenLevel::Admin, TokenLevel::Normal) {
            cancel_schedules(&mut batch, &token.id);
        }
        self.commit(batch).await
    }

    /// Revokes a token, and cancels the schedules that were made for it.
    pub async fn revoke_token(&self, id: &TokenId) -> Result<()> {
        let mut batch = Batch::new(Durability::Flushed);
        batch.add("UPDATE tokens SET revoked_at = coalesce(revoked_at, ?) WHERE id = ?");
        batch.bind(row::now()).bind(id.as_str());
        cancel_schedules(&mut batch, id);
        self.commit(batch).await
    }
}

fn cancel_schedules(batch: &mut Batch, token: &TokenId) {
    batch.add(
        "UPDATE schedules SET state = 'cancelled', next_at = NULL
         WHERE state IN ('active', 'paused') AND sponsor = 'client:' || ?",
    );
    batch.bind(token.as_str());
}

fn read(row: &SqliteRow) -> sqlx::Result<Token> {
    Ok(Token {
        id: row.named("id")?,
        name: row.try_get("name")?,
        level: row.named("level")?,
        scopes: row.json("scopes")?,
        personas: row.json("personas")?,
        created_at: row.time("created_at")?,
        expires_at: row.time_or_null("expires_at")?,
        revoked_at: row.time_or_null("revoked_at")?,
    })
}
