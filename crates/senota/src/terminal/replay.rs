//! A session's events as lines to read.

use std::collections::HashMap;

use console::{Style, style};
use senota_events::{AttemptId, Body, Decision, Ending, Event, Participant, PersonaName, Said};

use super::markdown::Markdown;
use super::{Screen, account, describe, inert, local_time};

pub(crate) struct Replay {
    screen: Screen,
    calls: HashMap<AttemptId, String>,
    /// The calls without an outcome, in order.
    open: Vec<AttemptId>,
    /// Whose turn it is.
    persona: PersonaName,
}

impl Replay {
    pub(crate) fn new(screen: Screen) -> Self {
        Self { screen, calls: HashMap::new(), open: Vec::new(), persona: PersonaName::default() }
    }

    /// A line for each call that has no outcome yet.
    pub(crate) fn open_calls(&self) -> impl Iterator<Item = String> {
        let open = self.open.iter().filter_map(|call| self.calls.get(call));
        open.map(|what| format!("… {what} {}", self.aside("replay.open", &[])))
    }

    /// What there is to show of the next event.
    pub(crate) fn line(&mut self, event: &Event) -> Option<String> {
        let calls = event.body.calls().iter();
        self.calls.extend(calls.map(|call| (call.id.clone(), describe::call(call))));
        Some(match &event.body {
            Body::SessionStarted(setup) => {
                let facts = [event.session.to_string(), local_time(event.at)];
                heading(facts.into_iter().chain(setup.workspace.clone()))
            }
            Body::UserMessage(said) => self.message(event.seq, said),
            Body::TurnStarted { persona, .. } => {
                self.persona = persona.clone();
                return None;
            }
            Body::ModelReplied(reply) => {
                self.open.extend(reply.calls.iter().map(|call| call.id.clone()));
                let prose = self.prose(&reply.prose)?;
                if !reply.calls.is_empty() {
                    return Some(prose);
                }
                format!(
                    "{}\n{prose}",
                    heading([format!("#{}", event.seq), self.persona.to_string()])
                )
            }
            Body::ApprovalDecided { decision: Decision::Deny { reason: Some(reason) }, .. } => {
                self.aside("replay.denied", &[("reason", reason)])
            }
            Body::CallFinished(result) => {
                self.open.retain(|call| *call != result.call);
                let what = self.calls.remove(&result.call).unwrap_or_default();
                let line = describe::result(self.screen, &Style::new(), &what, result);
                let uri = result
                    .artifact
                    .iter()
                    .map(|uri| format!(" {}", style(format!("· {uri}")).dim()));
                std::iter::once(line).chain(uri).collect()
            }
            Body::Compacted(done) => {
                style(account::compaction(self.screen, done)).dim().to_string()
            }
            Body::WorkspaceReverted(reversal) => heading([reversal.describe(self.screen.language)]),
            Body::TurnAccounted(facts) => {
                let used = facts.usage.describe(self.screen.language).map(|used| heading([used]));
                let mut lines = account::lines(self.screen, &Style::new(), facts);
                lines.extend(used);
                return (!lines.is_empty()).then(|| lines.join("\n"));
            }
            Body::TurnFinished(Ending::Answered { .. }) => return None,
            Body::TurnFinished(Ending::Asked { question }) => self.prose(question)?,
            Body::TurnFinished(Ending::Failed { error }) => {
                self.screen.explain("label.error", &Style::new().red(), error)
            }
            Body::TurnFinished(ending) => {
                self.aside(&format!("ending.{}", <&str>::from(ending)), &[])
            }
            body => return self.change(body),
        })
    }

    /// What happened to the session itself.
    fn change(&self, body: &Body) -> Option<String> {
        let value = match body {
            Body::SessionForked { from, .. } => from.to_string(),
            Body::SessionChanged { title: Some(title), .. } => title.clone(),
            Body::ParticipantAdded { participant } | Body::ParticipantRemoved { participant } => {
                describe::participant(participant)
            }
            Body::SessionArchived { .. }
            | Body::SessionRestored
            | Body::SessionImported(_)
            | Body::SignerChanged { .. }
            | Body::AnswerDiscarded => String::new(),
            _ => return None,
        };
        Some(self.aside(&format!("replay.{}", <&str>::from(body)), &[("value", &value)]))
    }

    fn message(&self, seq: u64, said: &Said) -> String {
        let origin = match &said.fired {
            Some(fired) => {
                let key = if fired.late { "replay.fired-late" } else { "replay.fired" };
                Some(self.screen.text(key, &[("time", &local_time(fired.due_at))]))
            }
            None if said.author == Participant::Master => None,
            None => said.speaker.clone().or_else(|| Some(describe::participant(&said.author))),
        };
        let attached = said.attachments.iter().map(|file| format!("\n+ {}", file.path));
        let shown = said.images.iter().map(|image| format!("\n+ {}", image.media_type));
        let text: String =
            std::iter::once(said.text.clone()).chain(attached).chain(shown).collect();
        let heading = heading(std::iter::once(format!("#{seq}")).chain(origin));
        format!("\n{heading}\n› {}", style(inert(&text).replace('\n', "\n  ")).bold())
    }

    fn prose(&self, text: &str) -> Option<String> {
        let mut text = inert(text);
        if self.screen.stdout_is_terminal {
            let mut markdown = Markdown::default();
            text = markdown.push(&text) + &markdown.finish();
        }
        Some(text.trim_end().to_owned()).filter(|text| !text.is_empty())
    }

    fn aside(&self, key: &str, variables: &[(&str, &str)]) -> String {
        style(self.screen.text(key, variables)).dim().to_string()
    }
}

fn heading(facts: impl IntoIterator<Item = String>) -> String {
    style(inert(&facts.into_iter().collect::<Vec<_>>().join(" · "))).dim().to_string()
}
