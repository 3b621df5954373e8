//! Undoing and redoing what a turn did to its workspace.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use async_trait::async_trait;
use jiff::Timestamp;
use senota_api::{Caller, ListChanges, Page, Status, TurnChanges, UndoTurn};
use senota_events::{
    AttemptId, Body, CallResult, Code, Ending, Event, Outcome, Result, Reversal, SessionId,
};

use super::off_thread;
use crate::access::Standing;
use crate::{Perform, Service};

const MOST_PATHS: usize = 200;
const MESSAGE_CHARACTERS: usize = 80;

/// A turn that changed files, across its waits for approval.
struct Turn {
    about: TurnChanges,
    /// The snapshots of its calls, of its undoings and of its redoings, each in order.
    calls: Vec<AttemptId>,
    undoings: Vec<AttemptId>,
    redoings: Vec<AttemptId>,
    outside_undo: BTreeSet<String>,
}

/// By the `seq` of their first events.
fn turns(events: &[Event]) -> BTreeMap<u64, Turn> {
    let (mut turns, mut start, mut message) = (BTreeMap::new(), None, "");
    let mut is_running = false;
    for Event { session, seq, at, body } in events {
        match body {
            // Their snapshots stayed where they were made.
            Body::SessionImported(_) => (turns, start, is_running) = (BTreeMap::new(), None, false),
            Body::UserMessage(said) if !is_running => (start, message) = (Some(*seq), &said.text),
            Body::TurnStarted { .. } => (start, is_running) = (start.or(Some(*seq)), true),
            Body::TurnFinished(ending) => {
                (start, is_running) =
                    (start.filter(|_| *ending == Ending::AwaitingApproval), false);
            }
            Body::CallFinished(result) if has_changed_files(result) => {
                let turn = start.unwrap_or(*seq);
                let fresh = || Turn::new(session, turn, *at, message);
                turns.entry(turn).or_insert_with(fresh).add(result, *at);
            }
            Body::WorkspaceReverted(reversal) => {
                if let Some(turn) = turns.get_mut(&reversal.turn) {
                    turn.note(reversal, *at);
                }
            }
            _ => {}
        }
    }
    turns
}

/// Also where that cannot be undone, so that `undo` says so and does not pass on to an older turn.
fn has_changed_files(result: &CallResult) -> bool {
    let may_have = !result.changes.is_empty() || result.outcome == Outcome::UnknownOutcome;
    result.undoable || (may_have && !result.outside_undo.is_empty())
}

impl Turn {
    fn new(session: &SessionId, turn: u64, at: Timestamp, message: &str) -> Self {
        let (session, changes) = (session.clone(), Vec::new());
        let message = message.trim().chars().take(MESSAGE_CHARACTERS).collect();
        Self {
            about: TurnChanges {
                session,
                turn,
                at,
                message,
                changes,
                undone: false,
                reverted_at: None,
            },
            calls: Vec::new(),
            undoings: Vec::new(),
            redoings: Vec::new(),
            outside_undo: BTreeSet::new(),
        }
    }

    fn add(&mut self, result: &CallResult, at: Timestamp) {
        self.calls.extend(result.undoable.then(|| result.call.clone()));
        self.outside_undo.extend(result.outside_undo.iter().cloned());
        self.about.at = at;
        let listed = &mut self.about.changes;
        for change in &result.changes {
            if listed.len() < MOST_PATHS && listed.iter().all(|it| it.path != change.path) {
                listed.push(change.clone());
            }
        }
    }

    fn note(&mut self, reversal: &Reversal, at: Timestamp) {
        (self.about.undone, self.about.reverted_at) = (!reversal.redo, Some(at));
        let snapshots = if reversal.redo { &mut self.redoings } else { &mut self.undoings };
        snapshots.extend((reversal.change_count > 0).then(|| reversal.snapshot.clone()));
    }

    /// Each file goes back to before the last step the other way, so that whatever a forced one
    /// replaced can be had again.
    fn layers(&self, redo: bool) -> Vec<Vec<AttemptId>> {
        let opposite = if redo { &self.undoings } else { &self.redoings };
        let opposite = opposite.iter().rev().map(|snapshot| vec![snapshot.clone()]);
        opposite.chain((!redo).then(|| self.calls.clone())).collect()
    }
}

#[async_trait]
impl Perform for ListChanges {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Page<TurnChanges>> {
        let mut session = service.session_for(caller, &self.id, Standing::Owner).await?;
        // What its last call did is recorded only once its turn has been ended.
        if session.status == Status::Interrupted {
            session = service.enter(caller, session.id.as_str(), Standing::Owner).await?.1;
        }
        let turns = turns(&service.store.events(&session.id).await?);
        Ok(Page::whole(turns.into_values().rev().map(|turn| turn.about).collect()))
    }
}

#[async_trait]
impl Perform for UndoTurn {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Reversal> {
        let Self { id, turn, redo, force } = self;
        if force && turn.is_none() {
            return Err(Code::ValueInvalid.with("field", "force").with("cause", "it needs a turn"));
        }
        let (mut visit, session) = service.enter(caller, &id, Standing::Owner).await?;
        visit.check_idle(&session)?;
        let mut all = turns(&service.store.events(&session.id).await?).into_values();
        let chosen = match (turn, redo) {
            (Some(turn), _) => {
                all.find(|it| it.about.turn == turn && (!redo || it.about.reverted_at.is_some()))
            }
            (None, false) => all.rfind(|it| !it.about.undone),
            (None, true) => all.filter(|it| it.about.undone).max_by_key(|it| it.about.reverted_at),
        };
        let nothing = if redo { Code::NothingToRedo } else { Code::NothingToUndo };
        let (chosen, root) = chosen.zip(session.workspace).ok_or(nothing)?;

        visit.open(None).await?.check_workspace(&service.settings())?;
        if session.status == Status::AwaitingApproval {
            visit.cancel_waiting_turn().await?;
        }
        let (snapshots, snapshot) = (service.agent.snapshots().clone(), AttemptId::generate());
        let (ids, new) = (chosen.layers(redo), snapshot.clone());
        let reverted =
            off_thread(move || snapshots.revert(&ids, &PathBuf::from(root), &new, force));
        let (mut changes, mut refused) = reverted.await??;

        let change_count = changes.len() as u64;
        changes.truncate(MOST_PATHS);
        refused.truncate(MOST_PATHS);
        changes
            .iter_mut()
            .map(|it| &mut it.path)
            .chain(&mut refused)
            .for_each(|path| *path = service.redacted(path));
        let (turn, outside_undo) =
            (chosen.about.turn, chosen.outside_undo.into_iter().take(MOST_PATHS).collect());
        let reversal =
            Reversal { turn, redo, snapshot, changes, change_count, refused, outside_undo };
        // A turn of which all was refused stays the one to undo.
        if change_count > 0 || reversal.refused.is_empty() {
            let mut open = visit.take_open(None).await?;
            open.record_reversal(reversal.clone()).await?;
            visit.state.open = Some(open);
        }
        Ok(reversal)
    }
}
