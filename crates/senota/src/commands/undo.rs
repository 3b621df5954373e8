//! `senota undo`.

use std::cmp::Reverse;
use std::path::Path;

use senota_api::{ListChanges, ListSessions, Status, TurnChanges, UndoTurn};
use senota_events::{Code, Result};

use crate::app::App;
use crate::cli::Undo;
use crate::terminal::{describe, joined, local_time, print_json, print_line, print_list};

/// How many of a workspace's latest sessions that changed files are looked through.
const MOST_SESSIONS: usize = 20;

pub(super) async fn run(app: &App, arguments: Undo) -> Result<()> {
    let (Undo { session, turn, redo, force, list, json }, screen) = (arguments, app.screen);
    let turns = turns(app, session, !list && !redo).await?;
    if list {
        return print_list(screen, "undo", json, &turns, |it| {
            let files = joined(it.changes.iter().map(|change| &change.path));
            let (undone, message) = (
                it.reverted_at.filter(|_| it.undone).map(local_time),
                describe::shortened(&it.message),
            );
            let (session, turn) = (it.session.to_string(), it.turn.to_string());
            vec![
                session,
                turn,
                local_time(it.at),
                undone.unwrap_or_default(),
                describe::shortened(&files),
                message,
            ]
        });
    }
    let chosen = match (turn, redo) {
        (Some(turn), _) => turns.iter().find(|it| it.turn == turn),
        (None, false) => turns.iter().find(|it| !it.undone),
        (None, true) => turns.iter().filter(|it| it.undone).max_by_key(|it| it.reverted_at),
    };
    let chosen = chosen.ok_or(if redo { Code::NothingToRedo } else { Code::NothingToUndo })?;
    let (id, turn) = (chosen.session.to_string(), chosen.turn);
    let reversal = app.call(UndoTurn { id: id.clone(), turn: Some(turn), redo, force }).await?;

    if json {
        print_json(&reversal)?;
    } else if reversal.change_count > 0 || reversal.refused.is_empty() {
        let message = describe::shortened(&chosen.message);
        let about = [("turn", &*turn.to_string()), ("session", &id), ("message", &message)];
        screen.note(&screen.text(if redo { "undo.redone" } else { "undo.undone" }, &about));
        reversal
            .changes
            .iter()
            .try_for_each(|change| print_line(&describe::change(screen, change)))?;
        if let more @ 1.. = reversal.change_count - reversal.changes.len() as u64 {
            print_line(&screen.text("change.more", &[("count", &more.to_string())]))?;
        }
        if reversal.change_count == 0 {
            screen.say(&screen.text("account.unchanged", &[]));
        } else if !redo {
            screen.note(&screen.text("undo.how", &[]));
        }
        if !redo && !reversal.outside_undo.is_empty() {
            screen.say(
                &screen.text("account.outside-undo", &[("paths", &joined(&reversal.outside_undo))]),
            );
        }
    }
    if reversal.refused.is_empty() {
        return Ok(());
    }
    let again = format!("--session {id} --turn {turn}{}", if redo { " --redo" } else { "" });
    Err(Code::UndoRefused.with("paths", joined(&reversal.refused)).with("arguments", again))
}

/// Those of one session, or of this folder's latest, the newest first.
async fn turns(app: &App, session: Option<String>, only_to_undo: bool) -> Result<Vec<TurnChanges>> {
    if let Some(id) = session {
        return Ok(app.call(ListChanges { id }).await?.items);
    }
    let workspace = Some(senota_agent::check_workspace(app.settings()?, Path::new("."))?);
    let mut sessions = Vec::new();
    for archived in [Some(false), Some(true)] {
        let filter =
            ListSessions { workspace: workspace.clone(), archived, ..ListSessions::default() };
        sessions.extend(app.all(|cursor| ListSessions { cursor, ..filter.clone() }).await?);
    }
    // Its changes are not all known yet, and an earlier turn is not what is meant.
    if let Some(running) = sessions.iter().find(|it| only_to_undo && it.status == Status::Running) {
        return Err(Code::SessionRunning.with("session", &running.id));
    }
    sessions.sort_by_key(|session| Reverse(session.updated_at));

    let (mut turns, mut left) = (Vec::<TurnChanges>::new(), MOST_SESSIONS);
    for session in sessions {
        // An interrupted turn went on after its session was last marked as used.
        let is_older = |turn: &TurnChanges| {
            session.updated_at < turn.at && session.status != Status::Interrupted
        };
        if left == 0 || (only_to_undo && turns.iter().find(|it| !it.undone).is_some_and(is_older)) {
            break;
        }
        let found = app.call(ListChanges { id: session.id.to_string() }).await?.items;
        left -= usize::from(!found.is_empty());
        turns.extend(found);
        // A fork has its origin's turns too, and whichever last undid or redid one knows best.
        turns.sort_by_key(|it| Reverse((it.at, it.reverted_at)));
        turns.dedup_by_key(|it| (it.at, it.turn));
    }
    Ok(turns)
}
