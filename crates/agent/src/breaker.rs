//! Stops a turn that is going nowhere.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use senota_events::{Call, CallResult, Code, Result};

/// Steps in a row that may hold nothing that could run.
const MOST_UNUSABLE: u32 = 4;
/// Steps in a row that may only repeat earlier calls and get their earlier results.
const MOST_IDENTICAL: u32 = 3;
/// Steps in a row that may only repeat earlier calls, whatever they return. Polling does this.
const MOST_REPEATED: u32 = 20;

/// Watches the steps of one turn. Any new call starts its counts again, so that edit, test, edit,
/// test goes on, while a cycle of any length is caught.
#[derive(Default)]
pub(crate) struct Breaker {
    calls: HashSet<u64>,
    results: HashSet<u64>,
    unusable: u32,
    identical: u32,
    repeated: u32,
}

pub(crate) enum Verdict {
    Progress,
    /// The reply had neither an answer nor calls.
    NoAnswer,
    /// The step taught the model nothing new.
    Repeat,
}

impl Breaker {
    /// Once results are out of view, asking for one again is no loop.
    pub(crate) fn forget_results(&mut self) {
        self.results.clear();
    }

    /// Judges a step that did not answer. An error ends the turn.
    pub(crate) fn judge(&mut self, calls: &[Call], results: &[CallResult]) -> Result<Verdict> {
        let usable: Vec<_> = calls.iter().filter(|call| call.is_runnable()).collect();
        let Some(first) = usable.first() else {
            self.unusable += 1;
            if self.unusable > MOST_UNUSABLE {
                return Err(Code::NoProgress.with("steps", self.unusable));
            }
            return Ok(if calls.is_empty() { Verdict::NoAnswer } else { Verdict::Progress });
        };
        self.unusable = 0;

        let (mut has_new_call, mut has_new_result) = (false, false);
        for call in &usable {
            let asked = fingerprint(&(&call.tool, &call.arguments));
            let result = results.iter().find(|result| result.call == call.id);
            let got = result.map(|result| (&result.summary, &result.output_sha256));
            has_new_call |= self.calls.insert(asked);
            has_new_result |= self.results.insert(fingerprint(&(asked, got)))
                || result.is_some_and(|result| !result.changes.is_empty());
        }
        self.repeated = if has_new_call { 0 } else { self.repeated + 1 };
        self.identical = if has_new_result { 0 } else { self.identical + 1 };
        if self.identical > MOST_IDENTICAL || self.repeated > MOST_REPEATED {
            return Err(Code::RepeatedCalls.with("tool", &first.tool));
        }
        // One repeat may be a fair check after a change, unless it is all that the model has done.
        let is_stuck =
            self.identical > 1 || (self.identical == 1 && self.calls.len() == usable.len());
        Ok(if is_stuck { Verdict::Repeat } else { Verdict::Progress })
    }
}

fn fingerprint(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
