//! The prompt loop and its slash commands.

use std::path::Path;

use senota_agent::Input;
use senota_events::{ContextFile, Result};

use super::{Conversation, input};
use crate::exit::Exit;
use crate::terminal::Editor;

const HISTORY: u32 = 500;

pub(super) async fn run(
    mut conversation: Conversation<'_>,
    mut attachments: Vec<ContextFile>,
) -> Result<Exit> {
    let screen = conversation.app.screen;
    let mut editor = Editor::new(screen, conversation.app.store.recent_messages(HISTORY).await?)?;
    conversation.show_banner();
    if conversation.session.awaits_approval() {
        conversation.turn(Input::Resume).await?;
    }
    while let Some(line) = editor.read()? {
        let words: Vec<_> = line.split_whitespace().take(3).collect();
        let changed = match words[..] {
            [] => continue,
            ["/quit" | "/exit"] => break,
            ["/new"] => conversation.start_again(),
            ["/model", name] => (name.parse().and_then(|id| conversation.app.model(id)))
                .map(|model| conversation.options.model = model),
            ["/mode", name] if let Ok(mode) = name.parse() => {
                conversation.options.mode = mode;
                Ok(())
            }
            // A mistyped command is not worth a request, but a message may start with a path.
            [word] | [word @ ("/help" | "/new" | "/model" | "/mode" | "/quit"), ..]
                if is_command(word) =>
            {
                screen.note(&screen.text("loop.help", &[]));
                continue;
            }
            _ => {
                match input::message(&line, std::mem::take(&mut attachments)) {
                    Ok(input) => drop(conversation.turn(input).await?),
                    Err(error) => screen.error(&error),
                }
                screen.note("");
                continue;
            }
        };
        match changed {
            Ok(()) => conversation.show_banner(),
            Err(error) => screen.error(&error),
        }
    }
    if conversation.session.last_model().is_some() {
        screen.note(&screen.text("loop.bye", &[("session", conversation.session.id().as_str())]));
    }
    Ok(Exit::Done)
}

fn is_command(word: &str) -> bool {
    word.strip_prefix('/').is_some_and(|name| name.chars().all(|c| c.is_ascii_alphabetic()))
}

impl Conversation<'_> {
    fn start_again(&mut self) -> Result<()> {
        self.session = self.agent.new_session(self.session.workspace().map(Path::new))?;
        Ok(())
    }

    fn show_banner(&self) {
        let screen = self.app.screen;
        let mut facts = vec![self.options.model.id.to_string(), self.options.mode.to_string()];
        facts.extend(self.options.grants_approvals.then(|| "--yes".to_owned()));
        facts.extend(self.session.workspace().map(str::to_owned));
        screen.note(&screen.text("loop.banner", &[("facts", &facts.join(" · "))]));
    }
}
