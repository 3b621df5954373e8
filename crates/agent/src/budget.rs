//! A number of tokens that several turns share.

use std::sync::atomic::{AtomicU64, Ordering};

use senota_events::{Code, Result};

/// The tokens that a group of turns may use. A request that starts under it may end above it.
pub struct TokenBudget {
    limit: u64,
    used: AtomicU64,
}

impl TokenBudget {
    /// A budget of `limit` tokens, read and written together.
    pub fn new(limit: u64) -> Self {
        Self { limit, used: AtomicU64::new(0) }
    }

    /// Fails once it is used up.
    pub fn check(&self) -> Result<()> {
        if self.used.load(Ordering::Relaxed) >= self.limit {
            return Err(Code::BudgetSpent.with("limit", self.limit));
        }
        Ok(())
    }

    pub(crate) fn spend(&self, tokens: u64) {
        self.used.fetch_add(tokens.min(self.limit), Ordering::Relaxed);
    }
}
