//! `senota inbox`.

use console::style;
use senota_api::{
    ConfirmDelivery, CreateSession, Delivery, DismissInboxItem, GetInboxItem, InboxItem,
    ListDeliveries, ListInbox, Matter, Verdict,
};
use senota_events::{Code, Preview, Result, SessionId};

use super::chat::{Conversation, Input};
use crate::app::App;
use crate::cli::InboxCommand;
use crate::exit::Exit;
use crate::terminal::{
    Screen, describe, inert, local_time, print_json, print_line, print_list, request_card,
};

pub(super) async fn run(app: &App, command: Option<InboxCommand>, json: bool) -> Result<Exit> {
    let item = async |id| app.call(GetInboxItem { id }).await;
    let (item, input) = match command.unwrap_or(InboxCommand::List) {
        InboxCommand::List => return list(app, json).await.map(|()| Exit::Done),
        InboxCommand::Show { id } => {
            return show(app.screen, &item(id).await?, json).map(|()| Exit::Done);
        }
        InboxCommand::Seen => {
            return confirm(app, &deliveries(app, None).await?).await.map(|()| Exit::Done);
        }
        InboxCommand::Dismiss { ids } => {
            for id in ids {
                app.call(DismissInboxItem { id }).await?;
            }
            return Ok(Exit::Done);
        }
        InboxCommand::Approve { id, session, always } => {
            let verdict = match (session, always) {
                (_, true) => Verdict::Always,
                (true, _) => Verdict::Session,
                _ => Verdict::Once,
            };
            decide(item(id).await?, verdict, None)?
        }
        InboxCommand::Deny { id, reason } => decide(item(id).await?, Verdict::Deny, reason)?,
        InboxCommand::Answer { id, text } => match item(id).await? {
            item @ InboxItem { matter: Matter::Question { .. }, .. } => {
                (item, Input::Message { text, attachments: super::chat::Attachments::default() })
            }
            other => return Err(other.wrong_verb()),
        },
        InboxCommand::Retry { id } => (item(id.clone()).await?, Input::Retry(id)),
    };
    let choices =
        CreateSession { persona: item.persona.map(String::from), ..CreateSession::default() };
    Conversation::join(app, item.session.as_str(), choices, json).await?.run_once(input).await
}

fn decide(item: InboxItem, verdict: Verdict, reason: Option<String>) -> Result<(InboxItem, Input)> {
    let Matter::Approval { request } = &item.matter else {
        return Err(item.wrong_verb());
    };
    let input = Input::Decide { call: request.call.to_string(), verdict, reason };
    Ok((item, input))
}

async fn list(app: &App, json: bool) -> Result<()> {
    let screen = app.screen;
    let items = app.all(|cursor| ListInbox { cursor, ..ListInbox::default() }).await?;
    print_list(screen, "inbox", json, &items, |item| {
        let kind = screen.text(&format!("matter.{}", <&str>::from(&item.matter)), &[]);
        let what = describe::shortened(&summary(screen, &item.matter));
        vec![item.id.to_string(), local_time(item.at), item.session.to_string(), kind, what]
    })?;
    if json {
        return Ok(());
    }
    if !items.is_empty() {
        screen.note(&screen.text("inbox.how", &[]));
    }
    show_deliveries(app, None).await
}

fn summary(screen: Screen, matter: &Matter) -> String {
    match matter {
        Matter::Approval { request } | Matter::LapsedApproval { request } => {
            let what = match &request.preview {
                Preview::Diff(diff) => diff.lines().find_map(|line| line.strip_prefix("+++ ")),
                Preview::Command(text) | Preview::Path(text) => Some(text.as_str()),
            };
            format!("{} {}", request.tool, what.unwrap_or_default())
        }
        Matter::Question { question } => question.clone(),
        Matter::UnknownOutcome { call, .. } => describe::call(call),
        Matter::ScheduleFailed { message, firing } | Matter::ScheduleMissed { message, firing } => {
            let reason = firing.reason.as_ref().map(|reason| reason.message(screen.language));
            format!("{message} · {}", reason.unwrap_or_default())
        }
    }
}

fn show(screen: Screen, item: &InboxItem, json: bool) -> Result<()> {
    if json {
        return print_json(item);
    }
    let explain = |error| screen.explain("label.warning", &console::Style::new().yellow(), error);
    print_line(&match &item.matter {
        Matter::Approval { request } | Matter::LapsedApproval { request } => {
            request_card(screen, &console::Style::new(), request)
        }
        Matter::Question { question } => inert(question),
        Matter::UnknownOutcome { call, artifact } => {
            let uri = artifact.as_ref().map(ToString::to_string).unwrap_or_default();
            let unknown = Code::UnknownOutcome.with("call", describe::call(call)).with("uri", uri);
            format!("{}\n{}", inert(&format!("{:#}", call.arguments)), explain(&unknown))
        }
        Matter::ScheduleFailed { message, firing } | Matter::ScheduleMissed { message, firing } => {
            let reason = firing.reason.as_ref().map(explain).unwrap_or_default();
            format!(
                "{} · {}\n{}\n{reason}",
                firing.schedule,
                describe::instants(screen, firing),
                inert(message)
            )
        }
    })
}

pub(super) async fn deliveries(app: &App, session: Option<&SessionId>) -> Result<Vec<Delivery>> {
    app.all(|cursor| ListDeliveries {
        session: session.map(ToString::to_string),
        limit: None,
        cursor,
    })
    .await
}

/// Prints what schedules said while nobody was looking. On a terminal it then counts as seen.
pub(super) async fn show_deliveries(app: &App, session: Option<&SessionId>) -> Result<()> {
    let (screen, waiting) = (app.screen, deliveries(app, session).await?);
    for Delivery { at, session, message, text, .. } in &waiting {
        let heading = screen
            .text("inbox.delivered", &[("time", &local_time(*at)), ("session", session.as_str())]);
        let message = describe::shortened(message.as_deref().unwrap_or_default());
        print_line(&format!(
            "\n{}\n› {}\n{}",
            style(heading).dim(),
            style(message).bold(),
            inert(text)
        ))?;
    }
    if screen.stdout_is_terminal { confirm(app, &waiting).await } else { Ok(()) }
}

pub(super) async fn confirm(app: &App, deliveries: &[Delivery]) -> Result<()> {
    for delivery in deliveries {
        app.call(ConfirmDelivery { id: delivery.id.to_string() }).await?;
    }
    Ok(())
}
