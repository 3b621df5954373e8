//! Follows one journal's events, from a store or a file, and names the first that is wrong.

use senota_api::Verification;
use senota_events::{ArtifactUri, Body, Code, Result, SessionId};

use crate::chain::{Head, hash_payload};

/// An event as it is stored.
pub(crate) struct Link {
    pub seq: i64,
    pub at: i64,
    pub kind: String,
    pub hash: Vec<u8>,
    pub payload: Vec<u8>,
}

/// The content that one call's outcome names.
pub(crate) struct Named {
    pub uri: ArtifactUri,
    pub seq: i64,
    pub output: Option<String>,
    pub diff: Option<String>,
}

impl Named {
    pub(crate) fn hashes(&self) -> impl Iterator<Item = &String> {
        self.output.iter().chain(&self.diff)
    }
}

pub(crate) struct Audit {
    pub session: SessionId,
    /// The last event that is sound.
    pub head: Head,
    pub artifacts: Vec<Named>,
    is_adopted: bool,
    /// What is wrong with the event after `head`.
    fault: Option<Code>,
}

impl Audit {
    pub(crate) fn new(session: SessionId) -> Self {
        let (head, artifacts) = (Head::default(), Vec::new());
        Self { session, head, artifacts, is_adopted: false, fault: None }
    }

    /// Takes the next event. Those after a fault only tell whether it is one of order.
    pub(crate) fn take(&mut self, link: &Link) {
        let next = self.head.link(&self.session, link.at, &link.kind, &hash_payload(&link.payload));
        match (self.fault, link.hash == next.hash, link.seq == next.seq) {
            (None, true, true) => self.accept(link, next),
            (None, false, false) => self.fault = Some(Code::EventMissing),
            (None, ..) => self.reject(),
            (Some(_), true, _) => self.fault = Some(Code::EventReordered),
            (Some(_), false, _) => {}
        }
    }

    /// The next event is not as it was written.
    pub(crate) fn reject(&mut self) {
        self.fault.get_or_insert(Code::EventAltered);
    }

    pub(crate) fn verdict(&self) -> Result<()> {
        let fault = |code: Code| code.with("session", &self.session).with("seq", self.head.seq + 1);
        self.fault.map(fault).map_or(Ok(()), Err)
    }

    /// Counts it as sound, with so many of its artifacts pruned.
    pub(crate) fn add_to(&self, sum: &mut Verification, pruned: u64) {
        sum.sessions += 1;
        sum.events += self.head.seq.unsigned_abs();
        sum.artifacts += self.artifacts.len() as u64;
        sum.pruned += pruned;
        sum.adopted.extend(self.is_adopted.then(|| self.session.clone()));
    }

    fn accept(&mut self, link: &Link, next: Head) {
        self.is_adopted |= link.kind == "signer_changed";
        if link.kind == "call_finished" {
            let Ok(Body::CallFinished(result)) = serde_json::from_slice(&link.payload) else {
                return self.reject();
            };
            let diff = result.diff_sha256().map(str::to_owned);
            let (uri, output) = (ArtifactUri(result.call), result.output_sha256);
            self.artifacts.push(Named { uri, seq: next.seq, output, diff });
        }
        self.head = next;
    }
}
