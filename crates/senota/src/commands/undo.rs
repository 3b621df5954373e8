//! `senota undo`.

use std::cmp::Reverse;
use std::num::NonZeroU32;
use std::path::Path;

use senota_api::{ListChanges, ListSessions, Status, TurnChanges, UndoTurn};
use senota_events::{Code, Result};

use crate::app::App;
use crate::cli::Undo;
use crate::terminal::{describe, joined, local_time, print_json, print_line, print_list};

/// How many of a workspace's latest sessions are looked through.
const SESSIONS: Option<NonZeroU32> = NonZeroU32::new(20);

pub(super) async fn run(app: &App, arguments: Undo) -> Result<()> {
    let (Undo { session, turn, redo, force, list, json }, screen) = (arguments, app.screen);
    let turns = turns(app, session).await?;
    if list {
        return print_list(screen, "undo", json, &turns, |it| {
            let files = joined(it.changes.iter().map(|change| &change.path));
            let (undone, message) =
                (it.undone_at.map(local_time), describe::shortened(&it.message));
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
        (None, false) => turns.iter().find(|it| it.undone_at.is_none()),
        (None, true) => {
            turns.iter().filter(|it| it.undone_at.is_some()).max_by_key(|it| it.undone_at)
        }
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
        if !redo {
            screen.note(&screen.text("undo.how", &[]));
        }
    }
    if reversal.refused.is_empty() {
        return Ok(());
    }
    let again = format!("--session {id} --turn {turn}{}", if redo { " --redo" } else { "" });
    Err(Code::UndoRefused.with("paths", joined(&reversal.refused)).with("arguments", again))
}

/// Those of one session, or of this folder's latest, the newest first.
async fn turns(app: &App, session: Option<String>) -> Result<Vec<TurnChanges>> {
    let mut ids = Vec::from_iter(session);
    if ids.is_empty() {
        let workspace = Some(senota_agent::check_workspace(app.settings()?, Path::new("."))?);
        let latest = app
            .call(ListSessions { workspace, limit: SESSIONS, ..ListSessions::default() })
            .await?;
        // Its changes are not all known yet, and an earlier turn is not what is meant.
        if let Some(running) = latest.items.iter().find(|it| it.status == Status::Running) {
            return Err(Code::SessionRunning.with("session", &running.id));
        }
        ids.extend(latest.items.iter().map(|session| session.id.to_string()));
    }
    let mut turns = Vec::new();
    for id in ids {
        turns.extend(app.call(ListChanges { id }).await?.items);
    }
    turns.sort_by_key(|turn| Reverse(turn.at));
    Ok(turns)
}
