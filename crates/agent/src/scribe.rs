//! The one way that a turn records anything, so that journal and transcript agree.

use senota_calling::Recorder;
use senota_events::{Amount, Body, Charge, Citation, Ending, Live, Result};
use senota_store::{Draft, Durability, Journal};

use crate::{Client, TokenBudget, Transcript};

pub(crate) struct Scribe<'a> {
    pub journal: &'a Journal,
    pub draft: Draft,
    pub transcript: &'a mut Transcript,
}

impl<'a> Scribe<'a> {
    pub(crate) fn new(journal: &'a Journal, transcript: &'a mut Transcript) -> Self {
        Self { journal, draft: Draft::default(), transcript }
    }

    /// Notes an event. It is stored by the next commit, which precedes any effect or wait.
    pub(crate) fn stage(&mut self, event: Body) {
        self.transcript.apply(&event);
        self.draft.add(event);
    }

    /// Notes a turn's end, after its account unless it only waits.
    pub(crate) fn end_turn(&mut self, ending: Ending, citations: Vec<Citation>) {
        if ending != Ending::AwaitingApproval {
            self.stage(Body::TurnAccounted(self.transcript.tally.account(citations)));
        }
        self.stage(Body::TurnFinished(ending));
    }

    /// Stores the staged events. Only then does anyone see them.
    pub(crate) async fn commit(&mut self, durability: Durability) -> Result<()> {
        self.journal.commit(&mut self.draft, durability).await
    }
}

/// Where a model step writes and speaks.
pub(crate) struct StepRecorder<'a, 'b> {
    pub scribe: &'a mut Scribe<'b>,
    pub client: &'a mut dyn Client,
    pub budget: Option<&'a TokenBudget>,
}

impl Recorder for StepRecorder<'_, '_> {
    async fn reserve(&mut self, charge: &Charge, day_cap: Amount) -> Result<()> {
        self.budget.iter().try_for_each(|budget| budget.check())?;
        if !charge.is_daily {
            self.scribe.draft.add_charge(charge.clone());
            return Ok(());
        }
        // The last request's reservation may still be waiting there to be settled.
        self.scribe.commit(Durability::Written).await?;
        self.scribe.journal.store().reserve(charge, day_cap).await
    }

    async fn settle(&mut self, charge: Charge, tokens: u64) -> Result<()> {
        self.budget.iter().for_each(|budget| budget.spend(tokens));
        self.scribe.draft.add_charge(charge);
        Ok(())
    }

    async fn record(&mut self, event: Body) -> Result<()> {
        self.scribe.stage(event);
        self.scribe.commit(Durability::Written).await
    }

    async fn pause(&mut self) -> Result<()> {
        self.scribe.commit(Durability::Written).await
    }

    fn show(&mut self, live: Live<'_>) {
        self.client.live(live);
    }
}
