//! `senota session`.

use std::num::NonZeroU32;

use futures_util::TryStreamExt;
use senota_api::{
    AddParticipant, AddReference, ArchiveSession, CancelTurn, CreateSession, EraseSession,
    ForkSession, Frame, GetSession, ListEvents, ListSessions, RemoveParticipant, RemoveReference,
    RestoreSession, SearchSessions, Session, SetDelivery, Signal, UpdateSession,
};
use senota_events::{Code, Result};

use super::chat::{Conversation, Input, absolute_model};
use super::export;
use crate::app::App;
use crate::cli::SessionCommand;
use crate::exit::Exit;
use crate::terminal::{
    Replay, Screen, ask_line, describe, joined, local_time, print_json, print_line, print_list,
    reader_has_gone,
};

pub(super) async fn run(app: &App, command: SessionCommand) -> Result<Exit> {
    if let SessionCommand::Regenerate { id, model } = command {
        let choices =
            CreateSession { model: model.map(absolute_model), ..CreateSession::default() };
        return Conversation::join(app, &id, choices, false)
            .await?
            .run_once(Input::Regenerate)
            .await;
    }
    if let Some(changed) = carry_out(app, command).await? {
        app.screen.note(&facts(app.screen, &changed));
    }
    Ok(Exit::Done)
}

/// Returns the session, if it was changed.
async fn carry_out(app: &App, command: SessionCommand) -> Result<Option<Session>> {
    let changed = match command {
        SessionCommand::List { limit, archived, persona, json } => {
            let filter = ListSessions {
                archived: Some(archived),
                persona,
                limit: page(limit),
                ..ListSessions::default()
            };
            return list(app, filter, limit, json).await.map(|()| None);
        }
        SessionCommand::Show { id, json } => return show(app, id, json).await.map(|()| None),
        SessionCommand::Watch { id, after, json } => {
            return watch(app, id, after, json).await.map(|()| None);
        }
        SessionCommand::Search { words, limit, json } => {
            return search(app, &words, limit, json).await.map(|()| None);
        }
        SessionCommand::Erase { id } => return erase(app, id).await.map(|()| None),
        SessionCommand::Export { id, output, format } => {
            return export::export(app, id, output, format).await.map(|()| None);
        }
        SessionCommand::Import { file, workspace } => {
            return export::import(app, &file, workspace.as_deref()).await.map(|()| None);
        }
        SessionCommand::Cancel { id } => {
            return app.call(CancelTurn { id, ticket: None }).await.map(|()| None);
        }
        SessionCommand::Fork { id, at } => {
            let fork = app.call(ForkSession { id, at }).await?;
            return print_line(fork.id.as_str()).map(|()| None);
        }
        SessionCommand::Regenerate { .. } => return Ok(None),
        SessionCommand::Rename { id, title } => {
            app.call(UpdateSession { id, title: Some(title), ..UpdateSession::default() }).await
        }
        SessionCommand::Archive { id } => app.call(ArchiveSession { id }).await,
        SessionCommand::Restore { id } => app.call(RestoreSession { id }).await,
        SessionCommand::Add { id, participant } => {
            app.call(AddParticipant { id, participant }).await
        }
        SessionCommand::Remove { id, participant } => {
            app.call(RemoveParticipant { id, participant }).await
        }
        SessionCommand::Deliver { id, holder } => app.call(SetDelivery { id, holder }).await,
        SessionCommand::Reference { id, target, remove: false } => {
            app.call(AddReference { id, target }).await
        }
        SessionCommand::Reference { id, target, remove: true } => {
            app.call(RemoveReference { id, target }).await
        }
    };
    changed.map(Some)
}

fn page(items: usize) -> Option<NonZeroU32> {
    NonZeroU32::new(items.try_into().unwrap_or(u32::MAX))
}

/// A session in one line.
fn facts(screen: Screen, session: &Session) -> String {
    let members: Vec<_> = session.participants.iter().map(describe::participant).collect();
    let name =
        |key, value: String| (!value.is_empty()).then(|| screen.text(key, &[("value", &value)]));
    let facts = [
        Some(session.id.to_string()),
        session.title.as_deref().map(describe::shortened),
        session.archived_at.map(|_| screen.text("status.archived", &[])),
        name("facts.participants", joined(&members)),
        name(
            "facts.delivery",
            session.delivery.as_ref().map(describe::participant).unwrap_or_default(),
        ),
        name("facts.references", joined(&session.references)),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

async fn list(app: &App, filter: ListSessions, limit: usize, json: bool) -> Result<()> {
    let screen = app.screen;
    let (sessions, has_more) =
        app.list(limit, |cursor| ListSessions { cursor, ..filter.clone() }).await?;
    print_list(screen, "sessions", json, &sessions, |session| {
        vec![
            session.id.to_string(),
            local_time(session.updated_at),
            screen.text(&format!("status.{}", <&str>::from(session.status)), &[]),
            joined(session.personas()),
            session.workspace.clone().unwrap_or_default(),
            session.title.clone().unwrap_or_default(),
        ]
    })?;
    if has_more && !json {
        screen.note(&screen.text("sessions.more", &[]));
    }
    Ok(())
}

async fn show(app: &App, id: String, json: bool) -> Result<()> {
    let (mut replay, mut after) = (Replay::new(app.screen), None);
    loop {
        let page =
            app.call(ListEvents { id: id.clone(), after, limit: Some(NonZeroU32::MAX) }).await?;
        if json {
            page.items.iter().try_for_each(print_json)?;
        } else {
            let lines: Vec<_> = page.items.iter().filter_map(|event| replay.line(event)).collect();
            lines.first().map_or(Ok(()), |_| print_line(&lines.join("\n")))?;
        }
        if page.next_cursor.is_none() {
            return replay.open_calls().try_for_each(|line| print_line(&line));
        }
        after = page.items.last().map(|event| event.seq);
    }
}

async fn watch(app: &App, id: String, after: Option<u64>, json: bool) -> Result<()> {
    let session = app.call(GetSession { id }).await?;
    let mut frames =
        app.link().await?.follow(&session.id, after.unwrap_or(session.last_seq)).await?;
    app.screen.note(&facts(app.screen, &session));
    let mut replay = Replay::new(app.screen);
    while !reader_has_gone()
        && let Some(frame) = frames.try_next().await?
    {
        match frame {
            Frame::Event(event) if json => print_json(&event)?,
            Frame::Event(event) => replay.line(&event).map_or(Ok(()), |line| print_line(&line))?,
            Frame::Signal(Signal::Closed { error }) => return Err(error),
            Frame::Signal(_) => {}
        }
    }
    Ok(())
}

async fn search(app: &App, words: &[String], limit: usize, json: bool) -> Result<()> {
    let (query, limit_of_page) = (words.join(" "), page(limit));
    let ask = |cursor| SearchSessions {
        query: query.clone(),
        session: None,
        limit: limit_of_page,
        cursor,
    };
    print_list(app.screen, "hits", json, &app.list(limit, ask).await?.0, |hit| {
        vec![hit.session.to_string(), hit.seq.to_string(), local_time(hit.at), hit.excerpt.clone()]
    })
}

async fn erase(app: &App, id: String) -> Result<()> {
    let (screen, session) = (app.screen, app.call(GetSession { id }).await?);
    let mut confirm = String::new();
    if screen.can_ask {
        screen.say(&facts(screen, &session));
        let question = screen.text("sessions.erase", &[("session", session.id.as_str())]);
        confirm = ask_line(question).await?.unwrap_or_default();
    }
    if confirm.is_empty() {
        return Err(Code::EraseUnconfirmed.with("session", session.id));
    }
    app.call(EraseSession { id: session.id.to_string(), confirm }).await?;
    screen.note(&screen.text("sessions.erased", &[("session", session.id.as_str())]));
    Ok(())
}
