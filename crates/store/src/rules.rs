//! Standing approvals.

use senota_events::{Code, Result, Rule, SessionId};

use crate::batch::Batch;
use crate::{Durability, Store};

impl Store {
    /// Keeps a rule until it is revoked.
    pub async fn add_rule(&self, rule: &Rule) -> Result<()> {
        let mut batch = Batch::new(Durability::Written);
        batch
            .add("INSERT INTO rules (id, workspace, session, rule) VALUES (?, ?, ?, ?)")
            .bind(rule.id.as_str())
            .bind(rule.workspace.as_deref())
            .bind(rule.session.as_ref().map(SessionId::as_str))
            .bind(serde_json::to_string(rule).map_err(|cause| self.failure(cause))?);
        self.commit(batch).await
    }

    /// Every rule, oldest first.
    pub async fn rules(&self) -> Result<Vec<Rule>> {
        let rows = sqlx::query_scalar("SELECT rule FROM rules ORDER BY rowid")
            .fetch_all(&mut *self.database().await)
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
        .fetch_all(&mut *self.database().await)
        .await;
        self.parse_rules(rows)
    }

    /// Removes a rule. Running sessions stop using it at once.
    pub async fn revoke_rule(&self, id: &str) -> Result<()> {
        let rules = self.rules().await?;
        let rule = rules.iter().find(|rule| rule.id.as_str().eq_ignore_ascii_case(id.trim()));
        let rule = rule.ok_or_else(|| Code::RuleNotFound.with("rule", id))?;
        let mut batch = Batch::new(Durability::Flushed);
        batch.add("DELETE FROM rules WHERE id = ?").bind(rule.id.as_str());
        self.commit(batch).await
    }

    fn parse_rules(&self, rows: sqlx::Result<Vec<String>>) -> Result<Vec<Rule>> {
        let rows = rows.map_err(|cause| self.failure(cause))?;
        rows.iter()
            .map(|row| serde_json::from_str(row).map_err(|cause| self.failure(cause)))
            .collect()
    }
}
