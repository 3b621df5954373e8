//! Standing approvals.

use senota_events::{Code, Result, Rule, SessionId};

use crate::batch::Batch;
use crate::row::{self, Columns};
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
            .bind(row::json(rule));
        self.commit(batch).await
    }

    /// Every rule, oldest first.
    pub async fn rules(&self) -> Result<Vec<Rule>> {
        self.all(sqlx::query("SELECT rule FROM rules ORDER BY rowid"), |row| row.json("rule")).await
    }

    /// The rules that apply in one session.
    pub async fn rules_for(
        &self,
        session: &SessionId,
        workspace: Option<&str>,
    ) -> Result<Vec<Rule>> {
        let query = sqlx::query(
            "SELECT rule FROM rules WHERE workspace IS $1 AND (session IS NULL OR session = $2)",
        );
        self.all(query.bind(workspace).bind(session.as_str()), |row| row.json("rule")).await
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
}
