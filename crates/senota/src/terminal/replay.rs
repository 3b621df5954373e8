//! A stored session, for reading.

use std::collections::HashMap;

use console::{Style, style};
use senota_events::{AttemptId, Body, Decision, Ending, Event, Result};

use super::markdown::Markdown;
use super::print::print;
use super::{Screen, describe, inert};

pub(crate) fn replay(screen: Screen, events: &[Event]) -> Result<()> {
    let mut replay = Replay { screen, calls: HashMap::new(), open: Vec::new() };
    let mut lines: Vec<_> = events.iter().filter_map(|event| replay.line(event)).collect();
    let open = replay.open.iter().filter_map(|call| replay.calls.get(call));
    lines.extend(open.map(|what| format!("… {what} {}", replay.aside("replay.open", &[]))));
    print(&(lines.join("\n") + "\n"))
}

struct Replay {
    screen: Screen,
    calls: HashMap<AttemptId, String>,
    /// The calls without an outcome, in order.
    open: Vec<AttemptId>,
}

impl Replay {
    fn line(&mut self, event: &Event) -> Option<String> {
        Some(match &event.body {
            Body::SessionStarted { workspace } => {
                let at = event
                    .at
                    .to_zoned_datetime(jiff::tz::TimeZone::system())
                    .strftime("%Y-%m-%d %H:%M");
                let facts = [event.session.to_string(), at.to_string()]
                    .into_iter()
                    .chain(workspace.clone());
                style(inert(&facts.collect::<Vec<_>>().join(" · "))).dim().to_string()
            }
            Body::UserMessage { text, attachments } => {
                let attached = attachments.iter().map(|file| format!("\n+ {}", file.path));
                let text: String = std::iter::once(text.clone()).chain(attached).collect();
                format!("\n› {}", style(inert(&text).replace('\n', "\n  ")).bold())
            }
            Body::ModelReplied(reply) => {
                for call in &reply.calls {
                    self.calls.insert(call.id.clone(), describe::call(call));
                    self.open.push(call.id.clone());
                }
                self.prose(&reply.prose)?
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
            Body::TurnFinished(Ending::Answered { .. }) => return None,
            Body::TurnFinished(Ending::Asked { question }) => self.prose(question)?,
            Body::TurnFinished(Ending::Failed { error }) => {
                self.screen.explain("label.error", &Style::new().red(), error)
            }
            Body::TurnFinished(ending) => {
                self.aside(&format!("ending.{}", <&str>::from(ending)), &[])
            }
            _ => return None,
        })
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
