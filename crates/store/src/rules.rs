//! Standing approvals.

use senota_events::{Code, Result, Rule, SessionId};

use crate::{Durability, Store};

impl Store {
    /// Keeps a rule until it is revoked.
    pub async fn add_rule(&self, rule: &Rule) -> Result<()> {
        sqlx::query("INSERT INTO rules (id, workspace, session, rule) VALUES ($1, $2, $3, $4)")
            .bind(rule.id.as_str())
            .bind(rule.workspace.as_deref())
            .bind(rule.session.as_ref().map(SessionId::as_str))
            .bind(serde_json::to_string(rule).map_err(|cause| self.failure(cause))?)
            .execute(&mut self.database().await.connection)
            .await
            .map(drop)
            .map_err(|cause| self.failure(cause))
    }

    /// Every rule, oldest first.
    pub async fn rules(&self) -> Result<Vec<Rule>> {
        let rows = sqlx::query_scalar("SELECT rule FROM rules ORDER BY rowid")
            .fetch_all(&mut self.database().await.connection)
            .await;
        self.parse_rules(rows)
    }

    /// The rules that apply in one session.
    pub async fn rules_for(
        &self,
        session: &SessionId,
        workspace: Option<&str>,
    ) -> Result<Vec<Rule>> {
        let rows = sqlx::query_scalar(
            "SELECT rule FROM rules WHERE workspace IS $1 AND (session IS NULL OR session = $2)",
        )
        .bind(workspace)
        .bind(session.as_str())
        .fetch_all(&mut self.database().await.connection)
        .await;
        self.parse_rules(rows)
    }

    /// Removes a rule. Running sessions stop using it at once.
    pub async fn revoke_rule(&self, id: &str) -> Result<()> {
        let mut database = self.database().await;
        database.set_durability(Durability::Flushed).await.map_err(|cause| self.failure(cause))?;
        let done = sqlx::query("DELETE FROM rules WHERE id = $1")
            .bind(id.trim().to_ascii_lowercase())
            .execute(&mut database.connection)
            .await
            .map_err(|cause| self.failure(cause))?;
        if done.rows_affected() == 0 {
            return Err(Code::RuleNotFound.with("rule", id));
        }
        Ok(())
    }

    fn parse_rules(&self, rows: sqlx::Result<Vec<String>>) -> Result<Vec<Rule>> {
        let rows = rows.map_err(|cause| self.failure(cause))?;
        rows.iter()
            .map(|row| serde_json::from_str(row).map_err(|cause| self.failure(cause)))
            .collect()
    }
}
