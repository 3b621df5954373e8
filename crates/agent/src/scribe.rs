//! The one way that a turn records anything, so that journal, transcript and client agree.

use senota_calling::Recorder;
use senota_events::{Body, Live, Result};
use senota_store::{Durability, Journal};

use crate::{Client, Transcript};

pub(crate) struct Scribe<'a> {
    pub journal: &'a mut Journal,
    pub transcript: &'a mut Transcript,
    pub client: &'a mut dyn Client,
}

impl Scribe<'_> {
    /// Notes an event. It is stored by the next commit, which precedes any effect or wait.
    pub(crate) fn stage(&mut self, event: Body) {
        self.transcript.apply(&event);
        self.journal.stage(event);
    }

    /// Stores the staged events, and only then shows them.
    pub(crate) async fn commit(&mut self, durability: Durability) -> Result<()> {
        for event in self.journal.commit(durability).await? {
            self.client.event(&event);
        }
        Ok(())
    }
}

impl Recorder for Scribe<'_> {
    async fn record(&mut self, event: Body) -> Result<()> {
        self.stage(event);
        self.commit(Durability::Written).await
    }

    fn show(&mut self, live: Live<'_>) {
        self.client.live(live);
    }
}
