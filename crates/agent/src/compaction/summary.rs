//! Writes what stands in for the messages that go out of view.

use std::collections::{BTreeMap, HashSet};

use senota_calling::wording::contain;
use senota_events::ArtifactUri;

use super::chronicle::{Chapter, Chronicle, Done, Heard, clipped};
use crate::prompt;

const SENTENCE_BYTES: usize = 300;
const RETOLD_BYTES: usize = 400;
const UNANSWERED_KEPT: usize = 3;
/// How far back the request may lie that a "yes" or a "go on" refers to.
const TURNS_OF_A_TASK: usize = 10;
/// Of each message, before any gets more, so that a pasted log cannot crowd out a rule.
const FIRST_RULES: usize = 4;

/// Words of a sentence that is meant to hold beyond its turn.
const STANDING_CUES: &[&str] = &[
    "always",
    "never",
    "don't",
    "don’t",
    "do not",
    "must",
    "from now on",
    "going forward",
    "in future",
    "in the future",
    "remember",
    "prefer",
    "avoid",
    "make sure",
    "every time",
    "whenever",
    "only use",
    "use only",
    "call me",
    "my name",
    "keep ",
    "stop ",
    "no longer",
    "rule",
    "总是",
    "始终",
    "永远",
    "不要",
    "别再",
    "必须",
    "以后",
    "今后",
    "从现在",
    "记住",
    "每次",
    "一律",
    "禁止",
    "请叫我",
];

/// At most about `room` bytes. Each part gets a share of what the more important ones have left.
pub(super) fn write(
    chronicle: &Chronicle,
    is_request_in_view: bool,
    record: &ArtifactUri,
    room: usize,
) -> String {
    let Some((current, earlier)) = chronicle.turns.split_last() else { return String::new() };
    let intro = format!(
        "Earlier messages were left out for room. To search all of them and their results, \
         call read_artifact with uri {record} and a pattern."
    );
    let mut page = Page { room: room.saturating_sub(intro.len()) };
    let said =
        &current.messages[..current.messages.len().saturating_sub(is_request_in_view.into())];
    let request = page.request(said, &current.note);
    let cut = said.iter().filter(|heard| !request.contains(&heard.text));
    let standing = page.section("The user's standing instructions", 2, standing(earlier, cut));
    let open = page.section("Still open", 4, open_tasks(chronicle, earlier));
    let turns = page.turns(earlier);
    let calls = chronicle.turns.iter().rev().flat_map(|turn| turn.calls.iter().rev());
    let index = page.section("Calls so far, newest first", 1, calls.map(indexed));

    let parts = [intro, standing, titled("Earlier turns", &turns), open, index];
    let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    let summary = format!("<summary>\n{}\n</summary>", contain(&parts.join("\n\n"), "summary"));
    if request.is_empty() { summary } else { format!("{summary}\n\n{request}") }
}

struct Page {
    room: usize,
}

impl Page {
    /// The messages of the turn that is running, whole if they fit in half of the room.
    fn request(&mut self, said: &[Heard], note: &str) -> String {
        let share = self.room / 2 / said.len().max(1);
        let tell = |heard: &Heard| {
            let time = heard.time.iter().map(|time| format!("<time>{time}</time>\n"));
            let is_whole = heard.text.len() <= share;
            let text = if is_whole { heard.text.clone() } else { ends(&heard.text, share) };
            time.chain([attributed(heard, &text)]).collect::<String>()
        };
        let mut parts: Vec<_> = said.iter().map(tell).collect();
        if !parts.is_empty() {
            parts.insert(0, "Go on with this request, without repeating what is done:".to_owned());
            parts.extend((!note.is_empty()).then(|| format!("Your last words on it: {note}")));
        }
        let text = parts.join("\n");
        self.room = self.room.saturating_sub(text.len());
        text
    }

    /// The latest turns that fit, oldest first. The last, and the last that asked for much, come
    /// before the others and at length: the running request may only say to go on with them.
    fn turns(&mut self, earlier: &[Chapter]) -> Vec<String> {
        let latest = || earlier.iter().enumerate().rev();
        let is_long =
            |turn: &Chapter| turn.messages.iter().any(|it| it.text.len() > RETOLD_BYTES / 2);
        let task = latest().take(TURNS_OF_A_TASK).find(|(_, turn)| is_long(turn));
        let mut told = BTreeMap::new();
        for (at, turn) in task.into_iter().chain(latest().next()) {
            told.entry(at).or_insert_with(|| {
                let line = retold(turn, self.room / 3, self.room / 4);
                self.room = self.room.saturating_sub(line.as_ref().map_or(0, String::len));
                line
            });
        }
        let others = latest().filter(|(at, _)| !told.contains_key(at));
        let others = others
            .filter_map(|(at, turn)| Some((at, retold(turn, RETOLD_BYTES / 2, RETOLD_BYTES)?)));
        let mut places = Vec::new();
        let lines = self.lines(
            2,
            others.map(|(at, line)| {
                places.push(at);
                line
            }),
        );
        told.extend(places.into_iter().zip(lines.into_iter().map(Some)));
        told.into_values().flatten().collect()
    }

    fn section(&mut self, title: &str, part: usize, lines: impl Iterator<Item = String>) -> String {
        titled(title, &self.lines(part, lines))
    }

    /// The first lines that fit in one `part` of the room.
    fn lines(&mut self, part: usize, lines: impl Iterator<Item = String>) -> Vec<String> {
        let floor = self.room - self.room / part;
        let fits = |line: &String| {
            let left =
                self.room.checked_sub(line.len() + "\n- ".len()).filter(|left| *left >= floor);
            left.inspect(|left| self.room = *left).is_some()
        };
        lines.take_while(fits).collect()
    }
}

fn titled(title: &str, lines: &[String]) -> String {
    if lines.is_empty() { String::new() } else { format!("{title}:\n- {}", lines.join("\n- ")) }
}

fn ends(text: &str, limit: usize) -> String {
    let (start, end) =
        (text.floor_char_boundary(limit / 2), text.ceil_char_boundary(text.len() - limit / 2));
    format!("{} […] {}", &text[..start], &text[end..])
}

fn attributed(heard: &Heard, text: &str) -> String {
    heard.speaker.as_ref().map_or_else(|| text.to_owned(), |speaker| prompt::spoken(speaker, text))
}

/// The operator's own sentences that sound lasting: those of the first turn, which often sets the
/// terms, and then the newest first. Nobody else's words are raised to this rank.
fn standing<'a>(
    turns: &'a [Chapter],
    running: impl Iterator<Item = &'a Heard>,
) -> impl Iterator<Item = String> {
    let (first, later) = turns.split_at(turns.len().min(1));
    let messages = first.iter().flat_map(|turn| &turn.messages).chain(running);
    let messages = messages.chain(later.iter().rev().flat_map(|turn| &turn.messages));
    let is_rule = |sentence: &&str| {
        let lowercase = sentence.to_lowercase();
        !sentence.ends_with(['?', '？']) && STANDING_CUES.iter().any(|cue| lowercase.contains(cue))
    };
    let own = messages.filter(|heard| heard.speaker.is_none());
    let rules = own
        .flat_map(|heard| own_lines(&heard.text).flat_map(sentences).filter(is_rule).enumerate());
    let (mut rules, mut seen) = (rules.collect::<Vec<_>>(), HashSet::new());
    rules.sort_by_key(|(number, _)| *number >= FIRST_RULES);
    let rules = rules.into_iter().filter(move |(_, sentence)| seen.insert(*sentence));
    rules.map(|(_, sentence)| clipped(sentence, SENTENCE_BYTES))
}

/// What is fenced or quoted is someone else's.
fn own_lines(text: &str) -> impl Iterator<Item = &str> {
    let mut is_fenced = false;
    text.lines().map(str::trim_start).filter(move |line| {
        is_fenced ^= line.starts_with("```") && line.matches("```").count() == 1;
        !is_fenced && !line.starts_with('>')
    })
}

fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split_inclusive(['\n', '。', '！', '？']);
    let parts = parts.flat_map(|part| part.split_inclusive(". "));
    parts.flat_map(|part| part.split_inclusive("? ")).map(str::trim)
}

fn open_tasks<'a>(
    chronicle: &'a Chronicle,
    earlier: &'a [Chapter],
) -> impl Iterator<Item = String> {
    let unanswered = earlier.iter().rev().filter(|turn| turn.answer.is_none());
    let requests = unanswered.filter_map(|turn| turn.messages.first()).take(UNANSWERED_KEPT);
    let requests = requests.map(|heard| {
        format!(
            "Ended without an answer: {}",
            attributed(heard, &clipped(&heard.text, SENTENCE_BYTES))
        )
    });
    chronicle.open_items.iter().map(|item| format!("[ ] {item}")).chain(requests)
}

fn retold(turn: &Chapter, asked_bytes: usize, answer_bytes: usize) -> Option<String> {
    let each = asked_bytes / turn.messages.len().max(1);
    let asked = turn.messages.iter().map(|it| attributed(it, &clipped(&it.text, each)));
    let asked = Some(asked.collect::<Vec<_>>().join(" ")).filter(|asked| !asked.is_empty())?;
    let calls = match &turn.calls[..] {
        [] => String::new(),
        [only] => format!(" Ran {}.", only.line),
        [.., last] => format!(" Ran {} calls, last {}.", turn.calls.len(), last.line),
    };
    let answer = turn.answer.as_ref().map(|it| format!(" Answered: {}", clipped(it, answer_bytes)));
    Some(format!("Asked: {asked}{calls}{}", answer.unwrap_or_default()))
}

fn indexed(Done { line, artifact }: &Done) -> String {
    artifact.as_ref().map_or_else(|| line.clone(), |uri| format!("{uri} {line}"))
}
