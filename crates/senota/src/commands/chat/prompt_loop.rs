//! The prompt loop and its slash commands.

use std::num::NonZeroU32;
use std::time::Duration;

use futures_util::TryStreamExt;
use senota_api::{Frame, GetSession, ListRecentMessages};
use senota_events::{Body, Result};

use super::{Conversation, Input, absolute_model, input};
use crate::commands::inbox;
use crate::exit::Exit;
use crate::terminal::{Editor, Interjector, Replay, interrupt};

const HISTORY: Option<NonZeroU32> = NonZeroU32::new(500);
const LOOK_FOR_DAEMON: Duration = Duration::from_secs(1);

pub(super) async fn run(
    mut conversation: Conversation<'_>,
    mut attachments: super::Attachments,
    awaits_approval: bool,
) -> Result<Exit> {
    let (app, screen) = (conversation.app, conversation.app.screen);
    let (editor, interjector) =
        Editor::new(screen, app.call(ListRecentMessages { limit: HISTORY }).await?.items)?;
    conversation.show_banner().await?;
    if let Some(session) = &conversation.session {
        inbox::show_deliveries(app, Some(session)).await?;
    }
    if awaits_approval {
        conversation.turn(Input::Resume).await?;
    }
    loop {
        if interrupt::must_end() {
            return Ok(Exit::Interrupted);
        }
        let line = tokio::select! {
            line = editor.read() => line?,
            () = conversation.watch(&interjector) => None,
        };
        let Some(line) = line.filter(|line| !matches!(line.trim(), "/quit" | "/exit")) else {
            break;
        };
        let obeyed = async {
            app.notice_daemon().await?;
            conversation.obey(&line, &mut attachments).await
        };
        if let Err(error) = obeyed.await {
            screen.error(&error);
        }
    }
    if let Some(session) = &conversation.session {
        screen.note(&screen.text("loop.bye", &[("session", session.as_str())]));
    }
    Ok(Exit::Done)
}

fn is_command(word: &str) -> bool {
    word.strip_prefix('/').is_some_and(|name| name.chars().all(|c| c.is_ascii_alphabetic()))
}

impl Conversation<'_> {
    async fn obey(&mut self, line: &str, attachments: &mut super::Attachments) -> Result<()> {
        let screen = self.app.screen;
        match line.split_whitespace().take(3).collect::<Vec<_>>()[..] {
            [] => return Ok(()),
            ["/new"] => self.start_again().await?,
            ["/model", name] => self.choose_model(Some(absolute_model(name.to_owned()))).await?,
            ["/mode", name] if let Ok(mode) = name.parse() => {
                (self.choices.mode, self.has_new_choices) = (Some(mode), true);
            }
            // A mistyped command is not worth a request, but a message may start with a path.
            [word] | [word @ ("/help" | "/new" | "/model" | "/mode" | "/quit"), ..]
                if is_command(word) =>
            {
                screen.note(&screen.text("loop.help", &[]));
                return Ok(());
            }
            _ => {
                self.turn(input::message(line, std::mem::take(attachments))?).await?;
                screen.note("");
                return Ok(());
            }
        }
        self.show_banner().await
    }

    /// The new session goes on as the old one was: a strict mode is not lost by starting again.
    async fn start_again(&mut self) -> Result<()> {
        if let Some(id) = self.session.take() {
            let old = self.app.call(GetSession { id: id.to_string() }).await?;
            self.choices.mode = self.choices.mode.or(old.mode);
            self.choices.model = Some(self.model.clone());
            self.choices.persona = self.choices.persona.take().or(old.persona.map(String::from));
        }
        Ok(())
    }

    async fn show_banner(&self) -> Result<()> {
        let session = match &self.session {
            Some(id) => Some(self.app.call(GetSession { id: id.to_string() }).await?),
            None => None,
        };
        let mode = self.choices.mode.or(session.and_then(|session| session.mode));
        let mode = mode.unwrap_or(self.app.settings()?.agent().mode);
        let mut facts: Vec<_> = self.choices.persona.iter().cloned().collect();
        facts.extend([self.model.clone(), mode.to_string()]);
        facts.extend(self.options.yes.then(|| "--yes".to_owned()));
        facts.extend(self.choices.workspace.clone());
        let screen = self.app.screen;
        screen.note(&screen.text("loop.banner", &[("facts", &facts.join(" · "))]));
        Ok(())
    }

    /// Shows above the prompt what schedules and other clients say meanwhile. It never ends.
    async fn watch(&mut self, interjector: &Interjector) {
        loop {
            // The daemon may be restarting. If it stays away, the next message says so.
            let _ = self.watch_daemon(interjector).await;
            tokio::time::sleep(LOOK_FOR_DAEMON).await;
        }
    }

    async fn watch_daemon(&mut self, interjector: &Interjector) -> Result<()> {
        let Some(session) = &self.session else { return Ok(()) };
        self.app.notice_daemon().await?;
        if !self.app.is_using_daemon().await? {
            return Ok(());
        }
        let mut frames = self.app.link().await?.follow(session, self.seen).await?;
        let mut replay = Replay::new(self.app.screen);
        while let Some(frame) = frames.try_next().await? {
            let Frame::Event(event) = frame else { continue };
            self.seen = event.seq;
            replay.line(&event).into_iter().for_each(|line| interjector.say(line));
            if matches!(event.body, Body::TurnFinished(_)) {
                let mut shown = inbox::deliveries(self.app, Some(session)).await?;
                shown.retain(|delivery| delivery.seq == event.seq);
                inbox::confirm(self.app, &shown).await?;
            }
        }
        Ok(())
    }
}
