//! The little that is remembered of each turn, from which any summary can be written.

use senota_events::{ArtifactUri, Call, CallResult, Ending, Outcome, PersonaName, Said};

use crate::prompt;

const SUBJECT_BYTES: usize = 80;
const NOTE_BYTES: usize = 200;
const MOST_ITEMS: usize = 100;
const FILES_NAMED: usize = 3;

/// A session's turns as one persona saw them, oldest first.
#[derive(Default)]
pub(crate) struct Chronicle {
    pub(super) turns: Vec<Chapter>,
    /// The unticked items of the checklists that the operator and the persona wrote.
    pub(super) open_items: Vec<String>,
    is_in_turn: bool,
    has_replied: bool,
}

/// One turn.
#[derive(Default)]
pub(super) struct Chapter {
    /// What started it, and what steered it.
    pub messages: Vec<Heard>,
    /// The persona's own calls.
    pub calls: Vec<Done>,
    /// What the persona last said beside a call.
    pub note: String,
    /// Its answer or question, with its speaker if that is another persona.
    pub answer: Option<String>,
}

pub(super) struct Heard {
    pub text: String,
    /// Who said it, unless that is the operator speaking to this persona.
    pub speaker: Option<String>,
    pub time: Option<String>,
}

pub(super) struct Done {
    /// The call and what came of it.
    pub line: String,
    pub artifact: Option<ArtifactUri>,
}

impl Chronicle {
    /// Whether the persona has replied since the last message.
    pub(crate) fn has_replied(&self) -> bool {
        self.has_replied
    }

    pub(crate) fn hear(&mut self, said: &Said, reader: &PersonaName) {
        if !std::mem::replace(&mut self.is_in_turn, true) {
            self.turns.push(Chapter::default());
        }
        let is_operators =
            !said.untrusted && said.fired.is_none() && said.author.persona().is_none();
        let other = match &said.to {
            _ if said.fired.is_some() => Some("a schedule".to_owned()),
            _ if !is_operators => Some(said.speaker.clone().unwrap_or(said.author.to_string())),
            Some(to) if to != reader => Some(format!("user, to {to}")),
            _ => None,
        };
        if other.is_none() {
            self.read_checklist(&said.text);
        }
        let attached = said.attachments.iter().map(|file| format!(" [attached: {}]", file.path));
        let text = std::iter::once(said.text.clone()).chain(attached).collect();
        self.latest().messages.push(Heard { text, speaker: other, time: said.time.clone() });
        self.has_replied = false;
    }

    /// The persona's own reply.
    pub(crate) fn reply(&mut self, prose: &str, has_calls: bool) {
        self.has_replied = true;
        self.read_checklist(prose);
        if has_calls && !prose.is_empty() {
            self.latest().note = clipped(prose, NOTE_BYTES);
        }
    }

    pub(crate) fn finish_call(&mut self, call: &Call, result: &CallResult) {
        let mut facts = vec![clipped(&result.summary, SUBJECT_BYTES)];
        if result.outcome != Outcome::Succeeded {
            facts.insert(0, <&str>::from(result.outcome).replace('_', " "));
        }
        let changes = result.changes.iter().take(FILES_NAMED);
        facts.extend(
            changes.map(|it| {
                format!("{} {}", <&str>::from(it.kind), clipped(&it.path, SUBJECT_BYTES))
            }),
        );
        let line = format!("{}: {}", describe(call), facts.join(", "));
        self.latest().calls.push(Done { line, artifact: result.artifact.clone() });
    }

    /// Something that the host said between turns.
    pub(crate) fn remark(&mut self, text: String) {
        let messages = vec![Heard { text, speaker: Some("Senota".to_owned()), time: None }];
        self.turns.push(Chapter { messages, ..Chapter::default() });
    }

    /// `speaker` is the persona whose turn it was, if that is another.
    pub(crate) fn end_turn(&mut self, ending: &Ending, speaker: Option<&PersonaName>) {
        self.is_in_turn = false;
        self.latest().answer = ending.words().map(|words| match speaker {
            Some(speaker) => prompt::spoken(speaker.as_str(), &clipped(words, NOTE_BYTES)),
            None => words.to_owned(),
        });
    }

    /// A turn that goes on after an approval or an interruption, or answers again.
    pub(crate) fn start_turn(&mut self) {
        self.is_in_turn = true;
        self.latest().answer = None;
    }

    /// The last message was too much for the model, and is not to be tried again.
    pub(crate) fn forget_message(&mut self) {
        self.latest().messages.pop();
    }

    fn latest(&mut self) -> &mut Chapter {
        if self.turns.is_empty() {
            self.turns.push(Chapter::default());
        }
        self.turns.last_mut().expect("there is one by now")
    }

    fn read_checklist(&mut self, text: &str) {
        for (is_open, item) in text.lines().filter_map(checklist_item).take(MOST_ITEMS) {
            let item = clipped(item, NOTE_BYTES);
            self.open_items.retain(|open| *open != item);
            self.open_items.extend(is_open.then_some(item));
        }
        self.open_items.drain(..self.open_items.len().saturating_sub(MOST_ITEMS));
    }
}

/// Whether a line such as `- [ ] Write the tests` is open, and its words.
fn checklist_item(line: &str) -> Option<(bool, &str)> {
    let line = line.trim_start_matches(|c: char| c.is_ascii_digit() || " \t-*+.)".contains(c));
    let (mark, item) = line.split_at_checked("[ ] ".len())?;
    matches!(mark, "[ ] " | "[x] " | "[X] ").then(|| (mark == "[ ] ", item))
}

/// A call's tool and main argument.
pub(crate) fn describe(call: &Call) -> String {
    clipped(&format!("{} {}", call.tool, call.subject()), SUBJECT_BYTES)
}

/// The start of `text`, on one line.
pub(super) fn clipped(text: &str, limit: usize) -> String {
    let text = text.trim();
    let start = text[..text.floor_char_boundary(limit)].replace(['\n', '\r'], " ");
    if text.len() > limit { start + "…" } else { start }
}
