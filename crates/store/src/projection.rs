//! Keeps the other tables in step with the events, in the events' own transactions.

use senota_events::{
    Body, Code, Ending, Outcome, Participant, PersonaName, Said, SessionId, Setup,
};

use crate::batch::Batch;
use crate::sessions::last_speaker;
use crate::tickets::{self, Tickets};

const TITLE_CHARACTERS: usize = 80;

/// Where and when an event is.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub session: &'a SessionId,
    pub seq: i64,
    pub at: i64,
}

pub(crate) fn apply(batch: &mut Batch, place: Place<'_>, body: &Body) {
    ledger(batch, place, body);
    artifacts(batch, place, body);
    summary(batch, place, body);
    participants(batch, place, body);
    inbox(batch, place, body);
    queue(batch, place, body);
}

fn ledger(batch: &mut Batch, Place { session, at, .. }: Place<'_>, body: &Body) {
    const OPEN: &str = "INSERT INTO attempts (kind, started_at, id, session) VALUES (?, ?, ?, ?)";
    const CLOSE: &str =
        "UPDATE attempts SET outcome = ?, finished_at = ? WHERE id = ? AND session = ?";
    let (statement, state, attempt) = match body {
        // Any other request is entered and settled by its charge.
        Body::ModelFailed { attempt, outcome: unknown @ Outcome::UnknownOutcome, .. } => {
            (CLOSE, unknown.into(), attempt)
        }
        Body::CallStarted { call } => (OPEN, "call", call),
        Body::CallFinished(result) => (CLOSE, result.outcome.into(), &result.call),
        _ => return,
    };
    batch.add(statement).bind(state).bind(at).bind(attempt.as_str()).bind(session.as_str());
}

pub(crate) fn artifacts(batch: &mut Batch, place: Place<'_>, body: &Body) {
    if let Body::CallFinished(result) = body {
        batch
            .add("INSERT OR IGNORE INTO artifacts (id, session, seq, output, diff) VALUES (?, ?, ?, ?, ?)")
            .bind(result.call.as_str())
            .bind(place.session.as_str())
            .bind(place.seq)
            .bind(&result.output_sha256)
            .bind(result.diff_sha256());
    }
}

fn summary(batch: &mut Batch, place: Place<'_>, body: &Body) {
    let at = place.at;
    let statement = match body {
        Body::SessionStarted(setup) | Body::SessionImported(setup) => {
            return begin(batch, place, setup, None);
        }
        Body::SessionForked { from, setup } => return begin(batch, place, setup, Some(from)),
        Body::SessionChanged { title, model, mode } => batch
            .add(
                "UPDATE sessions SET title = coalesce(?, title), mode = coalesce(?, mode),
                 model = nullif(coalesce(?, model), ''), is_indexed = 0 WHERE id = ?",
            )
            .bind(title)
            .bind(mode.map(|mode| mode.to_string()))
            .bind(model),
        Body::SessionArchived { .. } => {
            batch.add("UPDATE sessions SET archived_at = ? WHERE id = ?").bind(at)
        }
        Body::SessionRestored => batch
            .add("UPDATE sessions SET archived_at = NULL, updated_at = ? WHERE id = ?")
            .bind(at),
        Body::DeliveryChanged { holder } => batch
            .add("UPDATE sessions SET delivery = ? WHERE id = ?")
            .bind(holder.as_ref().map(Participant::to_string)),
        Body::ParticipantRemoved { participant } => batch
            .add("UPDATE sessions SET delivery = nullif(delivery, ?) WHERE id = ?")
            .bind(participant.to_string()),
        Body::UserMessage(said) => batch
            .add(
                "UPDATE sessions SET title = coalesce(title, ?), updated_at = ?, is_indexed = 0
                 WHERE id = ?",
            )
            .bind(title_of(&said.text))
            .bind(at),
        Body::TurnStarted { mode, .. } => batch
            .add(
                "UPDATE sessions SET status = 'running', mode = coalesce(mode, ?), updated_at = ?
                 WHERE id = ?",
            )
            .bind(mode.to_string())
            .bind(at),
        Body::TurnFinished(ending) => batch
            .add("UPDATE sessions SET status = ?, updated_at = ?, is_indexed = 0 WHERE id = ?")
            .bind(<&str>::from(ending))
            .bind(at),
        _ => return,
    };
    statement.bind(place.session.as_str());
}

fn begin(batch: &mut Batch, place: Place<'_>, setup: &Setup, origin: Option<&SessionId>) {
    let creator = setup.creator.to_string();
    batch
        .add(
            "INSERT INTO sessions (status, id, created_at, updated_at, workspace, title, model, mode,
                                   parent, forked_from, creator, delivery)
             VALUES ('new', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        )
        .bind(place.session.as_str())
        .bind(place.at)
        .bind(place.at)
        .bind(&setup.workspace)
        .bind(&setup.title)
        .bind(&setup.model)
        .bind(setup.mode.map(|mode| mode.to_string()))
        .bind(setup.parent.as_ref().map(SessionId::as_str))
        .bind(origin.map(SessionId::as_str))
        .bind(&creator)
        .bind(setup.creator.persona().is_none().then_some(&creator));
    for participant in &setup.participants {
        join(batch, place, participant);
    }
}

fn join(batch: &mut Batch, place: Place<'_>, participant: &Participant) {
    batch
        .add("INSERT OR IGNORE INTO participants (session, participant) VALUES (?, ?)")
        .bind(place.session.as_str())
        .bind(participant.to_string());
}

fn participants(batch: &mut Batch, place: Place<'_>, body: &Body) {
    const ADDRESS: &str = "UPDATE participants SET addressed_at = ?, model = coalesce(?, model)
                           WHERE participant = 'persona:' || ? AND session = ?";
    let statement = match body {
        Body::ParticipantAdded { participant } => return join(batch, place, participant),
        Body::ParticipantRemoved { participant } => batch
            .add("DELETE FROM participants WHERE participant = ? AND session = ?")
            .bind(participant.to_string()),
        Body::UserMessage(Said { to: Some(persona), .. }) => {
            batch.add(ADDRESS).bind(place.seq).bind(None::<&str>).bind(persona.as_str())
        }
        Body::TurnStarted { persona, model, .. } => {
            batch.add(ADDRESS).bind(place.seq).bind(model).bind(persona.as_str())
        }
        _ => return,
    };
    statement.bind(place.session.as_str());
}

fn inbox(batch: &mut Batch, Place { session, seq, at }: Place<'_>, body: &Body) {
    let mut raise = |kind: &str, subject: &str, seq: i64| {
        batch
            .add(concat!(
                "INSERT OR REPLACE INTO inbox (kind, subject, at, seq, session, persona)
                 SELECT ?, ?, ?, ?, id, ",
                last_speaker!(),
                " FROM sessions s WHERE id = ?"
            ))
            .bind(kind)
            .bind(subject)
            .bind(at)
            .bind(seq)
            .bind(session.as_str());
    };
    match body {
        Body::CallFinished(result) if result.outcome == Outcome::UnknownOutcome => {
            raise("unknown_outcome", result.call.as_str(), seq);
        }
        Body::TurnFinished(Ending::Asked { question }) => raise("question", question, seq),
        // Its request is the event before.
        Body::TurnFinished(Ending::AwaitingApproval) => raise("approval", "", seq - 1),
        Body::TurnStarted { .. } | Body::TurnFinished(_) => {
            batch
                .add("DELETE FROM inbox WHERE kind = 'approval' AND session = ?")
                .bind(session.as_str());
        }
        Body::UserMessage(said) => {
            // The operator knows when they overtake their own turn, and must hear of the rest.
            batch
                .add(
                    "UPDATE OR REPLACE inbox SET kind = 'lapsed_approval'
                     WHERE kind = 'approval' AND session = ? AND (? OR EXISTS (
                         SELECT 1 FROM tickets t WHERE t.session = inbox.session
                           AND t.state <> 'done' AND t.state = 'waiting' AND t.firing IS NOT NULL))",
                )
                .bind(session.as_str())
                .bind(said.fired.is_some() || said.untrusted);
            if said.fired.is_none() {
                batch
                    .add(
                        "DELETE FROM inbox WHERE kind = 'question' AND persona = ? AND session = ?",
                    )
                    .bind(said.to.as_ref().map(PersonaName::as_str))
                    .bind(session.as_str());
            }
        }
        Body::ParticipantRemoved { participant: Participant::Persona(name) } => {
            batch.add("DELETE FROM inbox WHERE kind = 'question' AND persona = ? AND session = ?");
            batch.bind(name.as_str()).bind(session.as_str());
        }
        _ => {}
    }
}

fn queue(batch: &mut Batch, place: Place<'_>, body: &Body) {
    if let Body::UserMessage(_) = body {
        tickets::end(batch, Tickets::Overtaken(place.session), Some(&Code::Cancelled.into()));
    }
    match body {
        Body::UserMessage(Said { ticket: Some(ticket), to: None, .. }) => {
            batch.add("UPDATE tickets SET state = 'done', work = NULL WHERE id = ?");
            batch.bind(ticket.as_str());
        }
        Body::UserMessage(Said { ticket: Some(ticket), .. })
        | Body::TurnStarted { ticket: Some(ticket), .. } => {
            batch.add("UPDATE tickets SET state = 'running', work = NULL WHERE id = ?");
            batch.bind(ticket.as_str());
        }
        Body::TurnFinished(ending) => {
            let failure = match ending {
                Ending::Answered { .. } | Ending::Asked { .. } => {
                    tickets::deliver(batch, place);
                    None
                }
                Ending::AwaitingApproval => return tickets::wait(batch, place),
                Ending::Failed { error } => Some(error.clone()),
                Ending::Cancelled => Some(Code::Cancelled.into()),
                Ending::Interrupted => {
                    tickets::requeue_scheduled(batch, place.session);
                    Some(Code::Interrupted.into())
                }
            };
            tickets::end(batch, Tickets::Running(place), failure.as_ref());
        }
        _ => {}
    }
}

pub(crate) fn title_of(message: &str) -> String {
    message.trim().lines().next().unwrap_or_default().chars().take(TITLE_CHARACTERS).collect()
}
