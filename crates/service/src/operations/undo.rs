//! Undoing and redoing what a turn did to its workspace.

use std::collections::BTreeMap;
use std::path::PathBuf;

use async_trait::async_trait;
use senota_api::{Caller, ListChanges, Page, Status, TurnChanges, UndoTurn};
use senota_events::{AttemptId, Body, Code, Ending, Event, Result, Reversal};

use super::off_thread;
use crate::access::Standing;
use crate::{Perform, Service};

const MOST_PATHS: usize = 200;
const MESSAGE_CHARACTERS: usize = 80;

/// A turn that changed files, across its waits for approval.
struct Turn {
    about: TurnChanges,
    calls: Vec<AttemptId>,
    /// The snapshots of its undoing, since it was last redone.
    undoings: Vec<AttemptId>,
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
            Body::CallFinished(result) if result.undoable => {
                let turn = start.unwrap_or(*seq);
                let Turn { about, calls, .. } = turns.entry(turn).or_insert_with(|| {
                    let (session, changes) = (session.clone(), Vec::new());
                    let message = message.trim().chars().take(MESSAGE_CHARACTERS).collect();
                    let about =
                        TurnChanges { session, turn, at: *at, message, changes, undone_at: None };
                    Turn { about, calls: Vec::new(), undoings: Vec::new() }
                });
                calls.push(result.call.clone());
                about.at = *at;
                for change in &result.changes {
                    if about.changes.len() < MOST_PATHS
                        && about.changes.iter().all(|it| it.path != change.path)
                    {
                        about.changes.push(change.clone());
                    }
                }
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

impl Turn {
    fn note(&mut self, reversal: &Reversal, at: jiff::Timestamp) {
        self.about.undone_at = (!reversal.redo).then_some(at);
        if reversal.redo {
            // What was refused can still be redone by force.
            self.undoings.retain(|_| !reversal.refused.is_empty());
        } else if reversal.change_count > 0 {
            self.undoings.push(reversal.snapshot.clone());
        }
    }
}

#[async_trait]
impl Perform for ListChanges {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Page<TurnChanges>> {
        let id = service.session_for(caller, &self.id, Standing::Owner).await?.id;
        let turns = turns(&service.store.events(&id).await?);
        Ok(Page::whole(turns.into_values().rev().map(|turn| turn.about).collect()))
    }
}

#[async_trait]
impl Perform for UndoTurn {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Reversal> {
        let Self { id, turn, redo, force } = self;
        let (mut visit, session) = service.enter(caller, &id, Standing::Owner).await?;
        visit.check_idle(&session)?;
        let all = turns(&service.store.events(&session.id).await?).into_values();
        let chosen = match (turn, redo) {
            (Some(turn), _) => all.rev().find(|it| it.about.turn == turn),
            (None, false) => all.rev().find(|it| it.about.undone_at.is_none()),
            (None, true) => {
                all.filter(|it| it.about.undone_at.is_some()).max_by_key(|it| it.about.undone_at)
            }
        };
        let chosen =
            chosen.filter(|it| !redo || it.about.undone_at.is_some() || !it.undoings.is_empty());
        let nothing = if redo { Code::NothingToRedo } else { Code::NothingToUndo };
        let (Turn { about, calls, undoings }, root) =
            chosen.zip(session.workspace).ok_or(nothing)?;

        visit.open(None).await?.check_workspace(&service.settings())?;
        if session.status == Status::AwaitingApproval {
            visit.cancel_waiting_turn().await?;
        }
        let (snapshots, snapshot) = (service.agent.snapshots().clone(), AttemptId::generate());
        let (ids, new) = (if redo { undoings } else { calls }, snapshot.clone());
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
        let reversal =
            Reversal { turn: about.turn, redo, snapshot, changes, change_count, refused };
        // A turn of which all was refused stays the one to undo.
        if change_count > 0 || reversal.refused.is_empty() {
            let mut open = visit.take_open(None).await?;
            open.record_reversal(reversal.clone()).await?;
            visit.state.open = Some(open);
        }
        Ok(reversal)
    }
}
