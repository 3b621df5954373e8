//! `read_session`: what was said in a session that master has let this one reference.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use async_trait::async_trait;
use schemars::JsonSchema;
use senota_agent::Transcript;
use senota_events::{
    Body, Crossing, Ending, Event, Excerpt, PersonaName, SessionId, Target, WorkspaceUse,
};
use senota_tools::{Context, Definition, Failure, Output, Report, Tool};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Action, Actor};

const MOST_HITS: u32 = 20;

pub(super) fn tool(actor: &Arc<Actor>) -> Option<Arc<dyn Tool>> {
    let targets = &actor.session.references;
    if targets.is_empty() {
        return None;
    }
    let definition = Definition {
        name: "read_session",
        description: "Read or search what was said in another session.",
        target: Target::InProcess,
        workspace: WorkspaceUse::None,
        excerpt: Excerpt::HeadAndTail,
    };
    let mut contract = definition.contract::<Arguments, Read>();
    contract.input_schema["properties"]["session"]["enum"] = json!(targets);
    Some(super::tool(contract, Reader(Arc::clone(actor))))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    session: SessionId,
    query: Option<String>,
    before: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Read {
    messages: usize,
}

struct Reader(Arc<Actor>);

#[async_trait]
impl Action for Reader {
    type Arguments = Arguments;

    fn check(&self, _: &Arguments, _: &Context) -> Result<Option<Crossing>, Failure> {
        Ok(None)
    }

    async fn run(
        &self,
        arguments: Arguments,
        context: &Context,
        output: &mut dyn Output,
    ) -> Result<Report, Failure> {
        let Arguments { session: target, query, before } = arguments;
        let store = &self.0.service.store;
        // Master may have taken the reference back since the turn began.
        if !store.session(&self.0.session.id).await?.references.contains(&target) {
            return Err(Failure(format!("This session may not read {target}.")));
        }
        let (events, mut transcript) = (store.events(&target).await?, Transcript::default());
        for event in &events {
            transcript.apply(&event.body);
        }
        let untrusted = transcript.has_untrusted();
        self.0.origin.is_untrusted.fetch_or(untrusted, Ordering::Relaxed);
        let (lines, note): (Vec<_>, _) = if let Some(query) =
            query.filter(|query| !query.trim().is_empty())
        {
            let hits = store.search(&query, None, Some(&target), MOST_HITS, None).await?.items;
            let lines = hits.iter().map(|hit| format!("#{} {}", hit.seq, hit.excerpt));
            (lines.collect(), "To read around one, give before with a higher number.".to_owned())
        } else {
            last_page(&events, before, context.page_bytes)
        };
        output.write(lines.join("\n").as_bytes());
        let count = format!("{} messages", lines.len());
        let report = Report::new(
            Read { messages: lines.len() },
            count.clone(),
            format!("{count} of {target}:"),
        );
        Ok(Report { note, untrusted, ..report })
    }
}

/// The last messages before the event `before` that fit a page, and how to read on.
fn last_page(events: &[Event], before: Option<u64>, page_bytes: usize) -> (Vec<String>, String) {
    let (mut persona, mut said) = (PersonaName::default(), Vec::new());
    for event in events.iter().take_while(|event| before.is_none_or(|before| event.seq < before)) {
        let (speaker, words) = match &event.body {
            Body::TurnStarted { persona: next, .. } => {
                persona = next.clone();
                continue;
            }
            Body::UserMessage(message) => {
                (message.speaker.as_deref().unwrap_or("user"), &message.text)
            }
            Body::ModelReplied(reply) if !reply.prose.is_empty() => {
                (persona.as_str(), &reply.prose)
            }
            Body::TurnFinished(Ending::Asked { question }) => (persona.as_str(), question),
            _ => continue,
        };
        said.push((event.seq, format!("#{} {}", event.seq, senota_agent::spoken(speaker, words))));
    }
    let mut bytes = 0;
    let fitting = said.iter().rev().take_while(|(_, line)| {
        bytes += line.len() + 1;
        bytes <= page_bytes
    });
    let start = said.len().saturating_sub(fitting.count().max(1));
    let earlier = said.get(start).filter(|_| start > 0);
    let note = earlier.map(|(seq, _)| format!("For earlier messages, give before {seq}."));
    (said.drain(start..).map(|(_, line)| line).collect(), note.unwrap_or_default())
}
