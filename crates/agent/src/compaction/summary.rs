//! Writes what stands in for the messages that go out of view.

use std::collections::HashSet;

use senota_calling::wording::contain;
use senota_events::ArtifactUri;

use super::chronicle::{Chapter, Chronicle, Done, Heard, clipped};
use crate::prompt;

const SENTENCE_BYTES: usize = 300;
const RETOLD_BYTES: usize = 400;
const UNANSWERED_KEPT: usize = 3;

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
    let standing = page.section("The user's standing instructions", 2, standing(earlier));
    let open = page.section("Still open", 3, open_tasks(chronicle, earlier));
    let mut turns = page.lines(2, earlier.iter().rev().filter_map(retold));
    turns.reverse();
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
fn standing(turns: &[Chapter]) -> impl Iterator<Item = String> {
    let (first, later) = turns.split_at(turns.len().min(1));
    let messages = first.iter().chain(later.iter().rev()).flat_map(|turn| &turn.messages);
    let own = messages.filter(|heard| heard.speaker.is_none());
    let mut seen = HashSet::new();
    own.flat_map(|heard| sentences(&heard.text))
        .filter(|sentence| {
            let lowercase = sentence.to_lowercase();
            !sentence.ends_with(['?', '？'])
                && STANDING_CUES.iter().any(|cue| lowercase.contains(cue))
        })
        .filter(move |sentence| seen.insert(*sentence))
        .map(|sentence| clipped(sentence, SENTENCE_BYTES))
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

fn retold(turn: &Chapter) -> Option<String> {
    let asked = turn.messages.iter().map(|it| attributed(it, &clipped(&it.text, RETOLD_BYTES / 2)));
    let asked = Some(asked.collect::<Vec<_>>().join(" ")).filter(|asked| !asked.is_empty())?;
    let calls = match &turn.calls[..] {
        [] => String::new(),
        [only] => format!(" Ran {}.", only.line),
        [.., last] => format!(" Ran {} calls, last {}.", turn.calls.len(), last.line),
    };
    let answer = turn.answer.as_ref().map(|it| format!(" Answered: {}", clipped(it, RETOLD_BYTES)));
    Some(format!("Asked: {asked}{calls}{}", answer.unwrap_or_default()))
}

fn indexed(Done { line, artifact }: &Done) -> String {
    artifact.as_ref().map_or_else(|| line.clone(), |uri| format!("{uri} {line}"))
}
