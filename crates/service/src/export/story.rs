//! What a reader is shown of each event, in whichever format.

use std::collections::HashMap;
use std::io::Read;

use senota_events::{
    ArtifactUri, AttemptId, Body, Call, CallResult, Decision, Ending, Event, Language, Outcome,
    PersonaName, Result, SessionId,
};
use senota_store::Store;

/// Of each output. The signed format has all of it.
const SHOWN_BYTES: u64 = 64 << 10;

/// All of its text is untrusted.
pub(super) enum Block {
    /// The words of a user, as plain text.
    Message {
        heading: String,
        text: String,
    },
    /// The words of a persona, as Markdown.
    Reply {
        heading: String,
        text: String,
    },
    Call {
        id: AttemptId,
        has_succeeded: bool,
        heading: String,
        facts: Vec<String>,
        parts: Vec<Part>,
    },
    Account {
        heading: String,
        facts: Vec<String>,
        doubts: Vec<String>,
    },
    Aside(String),
}

pub(super) struct Part {
    pub label: String,
    /// `json`, `diff` or `text`.
    pub syntax: &'static str,
    pub text: String,
}

pub(super) struct Story<'a> {
    store: &'a Store,
    language: Language,
    persona: PersonaName,
    calls: HashMap<AttemptId, Call>,
    denials: HashMap<AttemptId, String>,
}

impl<'a> Story<'a> {
    pub(super) fn new(store: &'a Store, language: Language) -> Self {
        Self {
            store,
            language,
            persona: PersonaName::default(),
            calls: HashMap::new(),
            denials: HashMap::new(),
        }
    }

    pub(super) async fn block(&mut self, event: &Event) -> Result<Option<Block>> {
        self.calls.extend(event.body.calls().iter().map(|call| (call.id.clone(), call.clone())));
        let (language, time) = (self.language, event.at.strftime("%Y-%m-%d %H:%M UTC"));
        let aside =
            |key: &str, variables: &[(&str, &str)]| Block::Aside(language.text(key, variables));
        Ok(Some(match &event.body {
            Body::SessionStarted(_) => Block::Aside(format!("Senota · {} · {time}", event.session)),
            Body::UserMessage(said) => {
                let speaker =
                    said.speaker.clone().unwrap_or_else(|| language.text("export.user", &[]));
                let files = said.attachments.iter().map(|file| &file.path);
                let attached = files.chain(said.images.iter().map(|image| &image.media_type));
                let text =
                    attached.fold(said.text.clone(), |text, name| format!("{text}\n+ {name}"));
                Block::Message { heading: format!("{speaker} · {time}"), text }
            }
            Body::TurnStarted { persona, .. } => {
                self.persona = persona.clone();
                return Ok(None);
            }
            Body::ModelReplied(senota_events::Reply { prose: text, .. })
            | Body::TurnFinished(Ending::Asked { question: text })
                if !text.is_empty() =>
            {
                Block::Reply { heading: self.persona.to_string(), text: text.clone() }
            }
            Body::ApprovalDecided {
                call,
                decision: Decision::Deny { reason: Some(reason) },
                ..
            } => {
                self.denials
                    .insert(call.clone(), language.text("replay.denied", &[("reason", reason)]));
                return Ok(None);
            }
            Body::CallFinished(result) => self.call(&event.session, result).await?,
            Body::TurnAccounted(account) => {
                let mut facts = account.facts(language, usize::MAX, str::to_owned);
                facts.extend(account.usage.describe(language));
                let doubts = account.doubts(language, str::to_owned);
                if facts.is_empty() && doubts.is_empty() {
                    return Ok(None);
                }
                Block::Account { heading: language.text("export.account", &[]), facts, doubts }
            }
            Body::TurnFinished(Ending::Failed { error }) => Block::Aside(error.message(language)),
            Body::TurnFinished(ending) if ending.words().is_none() => {
                aside(&format!("ending.{}", <&str>::from(ending)), &[])
            }
            Body::Compacted(done) => {
                let [before, after] =
                    [done.tokens_before, done.tokens_after].map(|it| it.to_string());
                aside("turn.compacted", &[("before", &before), ("after", &after)])
            }
            Body::WorkspaceReverted(reversal) => Block::Aside(reversal.describe(language)),
            Body::SessionForked { from, .. } => {
                aside("replay.session_forked", &[("value", from.as_str())])
            }
            body @ (Body::SessionImported(_)
            | Body::SignerChanged { .. }
            | Body::AnswerDiscarded) => aside(&format!("replay.{}", <&str>::from(body)), &[]),
            _ => return Ok(None),
        }))
    }

    async fn call(&mut self, session: &SessionId, result: &CallResult) -> Result<Block> {
        let language = self.language;
        let part = |key, syntax, text| Part { label: language.text(key, &[]), syntax, text };
        let call = self.calls.remove(&result.call).unwrap_or(Call::new(String::new(), ().into()));
        let mut facts = Vec::from_iter(self.denials.remove(&result.call));
        let mut parts = vec![part("export.input", "json", format!("{:#}", call.arguments))];
        if let Some(uri) = &result.artifact {
            facts.push(format!(
                "{uri} · SHA-256 {}",
                result.output_sha256.as_deref().unwrap_or_default()
            ));
            // What was pruned or is damaged says so in its place.
            match self.content(session, uri).await {
                Ok((start, bytes, diff)) => {
                    let [shown, all] = [start.len() as u64, bytes].map(|it| it.to_string());
                    let cut = [("shown", &*shown), ("bytes", &all)];
                    facts.extend((shown != all).then(|| language.text("export.cut", &cut)));
                    let output = Some(String::from_utf8_lossy(&start).into_owned())
                        .filter(|it| Some(it) != diff.as_ref());
                    parts.extend(output.map(|output| part("export.output", "text", output)));
                    parts.extend(diff.map(|diff| part("export.diff", "diff", diff)));
                }
                Err(error) => facts.push(error.message(language)),
            }
        }
        parts.retain(|part| !part.text.is_empty());
        let subject: String =
            call.subject().lines().next().unwrap_or_default().chars().take(100).collect();
        let heading = format!("{} {subject} · {}", call.tool, result.summary);
        let has_succeeded = result.outcome == Outcome::Succeeded;
        Ok(Block::Call { id: result.call.clone(), has_succeeded, heading, facts, parts })
    }

    /// The start of a call's output, the length of all of it, and its diff.
    async fn content(
        &self,
        session: &SessionId,
        uri: &ArtifactUri,
    ) -> Result<(Vec<u8>, u64, Option<String>)> {
        let artifact = self.store.describe_artifact(uri, Some(session)).await?;
        let (output, mut start) =
            (self.store.open_artifact(uri, Some(session)).await?.content, Vec::new());
        output
            .take(SHOWN_BYTES)
            .read_to_end(&mut start)
            .map_err(|cause| self.store.failure(cause))?;
        Ok((start, artifact.receipt.map_or(0, |receipt| receipt.output.bytes), artifact.diff))
    }
}
