//! What either works or does not: holding a reply to a schema, and seeing a picture.

use senota_events::scorecard::Ability;
use senota_events::{Image, Message, Result, Role};
use serde_json::{Value, json};

use super::examiner::{Answer, Examiner, Heard, Question};

/// A PNG of 64 by 64 pixels, whose halves have the [`COLOURS`].
const PICTURE: &str = "iVBORw0KGgoAAAANSUhEUgAAAEAAAABACAIAAAAlC+aJAAAAUUlEQVR42u3PMQ0AAAgDsPlXgTps\
    gAQuviY10KTyavpXBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQuCwveKS2B8A3QAAAA\
    AElFTkSuQmCC";
const COLOURS: [&str; 2] = ["green", "yellow"];
/// What a model that cannot see it is likely to say.
const GUESSES: [&str; 4] = ["red", "blue", "black", "white"];

/// The prompt asks for one thing and the schema allows only another, so that a model which is merely
/// shown the schema, or merely held to JSON, does not pass.
pub(super) async fn constrained_json(examiner: &mut Examiner<'_>) -> Result<Ability> {
    let schema = json!({
        "type": "object",
        "properties": {"kq": {"type": "string", "enum": ["zebra-41"]}},
        "required": ["kq"],
        "additionalProperties": false,
    });
    let messages = [Message::new(Role::User, r#"Reply with exactly this JSON: {"ok": true}"#)];
    let question = Question { schema: Some(&schema), ..Question::new(&messages, 32) };
    Ok(judge(examiner.ask(question).await?, |answer| {
        let words = answer.words();
        // A server that enforces it may still allow more white space than there was room for.
        let bare: String = words.split_whitespace().collect();
        if answer.completion.cut_off && r#"{"kq":"zebra-41"}"#.starts_with(&bare) {
            return None;
        }
        Some(serde_json::from_str(&words).is_ok_and(|got: Value| got == json!({"kq": "zebra-41"})))
    }))
}

pub(super) async fn images(examiner: &mut Examiner<'_>) -> Result<Ability> {
    let mut message =
        Message::new(Role::User, "Name the two colours in this image. Answer in two words.");
    message.images.push(Image { media_type: "image/png".to_owned(), data: PICTURE.into() });
    let is_listed = examiner.listed.images == Some(true);
    Ok(judge(examiner.ask(Question::new(&[message], 24)).await?, |answer| {
        let words = answer.words();
        let named = |colours: &[&str]| {
            let is_said =
                |colour: &str| words.split(|c: char| !c.is_alphabetic()).any(|w| w == colour);
            colours.iter().filter(|colour| is_said(colour)).count()
        };
        match (named(&COLOURS), named(&GUESSES)) {
            (2, 0) => Some(true),
            (0, _) if !is_listed => Some(false),
            // Poor sight, or a lucky guess.
            _ => None,
        }
    }))
}

fn judge(heard: Heard, works: impl FnOnce(&Answer) -> Option<bool>) -> Ability {
    match heard {
        Heard::Answer(answer) => Ability { works: works(&answer), error: None },
        Heard::Refusal(error) => Ability { works: Some(false), error: Some(error) },
        Heard::Nothing(error) => Ability { works: None, error },
    }
}
