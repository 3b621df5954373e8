//! Which of several personas a message is for, and what its author is called.

use senota_api::{Caller, Session};
use senota_events::{Code, Participant, PersonaName, Result};

/// The one that is named as `to`, or in the text, or else the one that was addressed last.
pub(crate) fn addressee(
    session: &Session,
    to: Option<&str>,
    text: &str,
) -> Result<Option<PersonaName>> {
    if let Some(to) = to {
        let absent =
            || Code::ParticipantAbsent.with("participant", to).with("session", &session.id);
        let named = session.personas().find(|persona| persona.matches(to.trim()));
        return named.cloned().map(Some).ok_or_else(absent);
    }
    let personas: Vec<_> = session.personas().collect();
    let named = if personas.len() > 1 { named_in(text, &personas) } else { None };
    Ok(named.or(session.persona.as_ref()).cloned())
}

/// A message for one persona is never given to another, which may have other tools.
pub(crate) fn check_present(session: &Session, persona: &PersonaName) -> Result<()> {
    addressee(session, Some(persona.as_str()), "").map(drop)
}

/// The operator's clients are all one user. Anyone else is named once there is more than one.
pub(crate) fn speaker(caller: &Caller, session: &Session) -> Option<String> {
    let is_other_client = |other: &Participant| other.persona().is_none() && *other != caller.id;
    let is_shared =
        session.creator != caller.id || session.participants.iter().any(is_other_client);
    (is_shared && !caller.is_operator()).then(|| caller.name.clone())
}

/// `Name, …` or `Name: …` at the start, or else the first `@Name`.
fn named_in<'a>(text: &str, personas: &[&'a PersonaName]) -> Option<&'a PersonaName> {
    let called =
        starting(text.trim_start(), personas, |rest| rest.starts_with([',', ':', '，', '：']));
    // Chinese goes on after a name without a space, and an address has letters before its `@`.
    let is_part_of_word = |c: char| c.is_ascii() && PersonaName::allows(c);
    let marks =
        text.match_indices(['@', '＠']).filter(|(at, _)| !text[..*at].ends_with(is_part_of_word));
    called.or_else(|| {
        marks.into_iter().find_map(|(at, mark)| {
            starting(&text[at + mark.len()..], personas, |rest| !rest.starts_with(is_part_of_word))
        })
    })
}

/// The longest name that `text` starts with, and after which it goes on as `ends` wants.
fn starting<'a>(
    text: &str,
    personas: &[&'a PersonaName],
    ends: impl Fn(&str) -> bool,
) -> Option<&'a PersonaName> {
    let fits = |persona: &&PersonaName| {
        let split = text.split_at_checked(persona.as_str().len());
        split.is_some_and(|(name, rest)| persona.matches(name) && ends(rest))
    };
    personas.iter().copied().filter(fits).max_by_key(|persona| persona.as_str().len())
}
