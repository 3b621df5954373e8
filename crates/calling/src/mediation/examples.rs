//! What a small model is shown before a client's conversation: one call, several, and none.
//!
//! Each reply begins by weighing the request against the tools, which makes such a model count
//! what is asked, and notice when no tool does it.

use senota_actions::render_call;
use senota_events::{Message, Role};

use crate::wording::tool_response;

const FITS: &str = "That is what is needed.";
const DOES_NOT_FIT: &str = "That is something else.";
const NO_TOOL: Option<&str> = Some("I have no tool for that.");

const TIDES: &str = "tides.lookup(harbour, days?: int): Get the tide times for a harbour.
  harbour: The name of the harbour.
  days: How many days ahead. Default is 1.";
const PAINT: &str = "paint_needed(width: number, height: number, coats?: int): \
Work out the litres of paint for a wall.
  width: The width in metres.
  height: The height in metres.
  coats: The number of coats. Default is 1.";
const RENEW: &str = "library.renew(title, weeks: int): Renew a borrowed book.
  title: The title of the book.
  weeks: For how many weeks.";
const PARCEL: &str = "track_parcel(number): Find where a parcel is.
  number: The tracking number.";

struct Example {
    tools: &'static [&'static str],
    request: &'static str,
    needed: &'static str,
    /// What the nearest tools do.
    offered: &'static str,
    /// Each call's tool and arguments.
    calls: &'static [(&'static str, &'static str)],
    /// What the calls came to, if the example goes on that far.
    result: Option<&'static str>,
    answer: Option<&'static str>,
}

const CALLING: Example = Example {
    tools: &[],
    request: "",
    needed: "",
    offered: "",
    calls: &[],
    result: None,
    answer: None,
};

const EXAMPLES: &[Example] = &[
    Example {
        tools: &[TIDES],
        request: "When are the tides in Brest over the next 3 days?",
        needed: "tide times for Brest",
        offered: "tides.lookup gets tide times",
        calls: &[("tides.lookup", r#"{"harbour": "Brest", "days": 3}"#)],
        result: Some(r#"{"high": ["06:10", "06:55", "07:40"]}"#),
        answer: Some("High tide in Brest is at 06:10, 06:55 and 07:40."),
    },
    Example {
        tools: &[PAINT],
        request: "How much does a plumber charge for an hour?",
        needed: "a plumber's rate",
        offered: "paint_needed works out litres of paint",
        answer: NO_TOOL,
        ..CALLING
    },
    Example {
        tools: &[PAINT],
        request: "How much paint do I need for a wall of 4 by 2.5 metres, and for one of 6 by 3 \
                  metres with two coats?",
        needed: "paint for the 4 by 2.5 wall; paint for the 6 by 3 wall",
        offered: "paint_needed works out litres of paint",
        calls: &[
            ("paint_needed", r#"{"width": 4, "height": 2.5}"#),
            ("paint_needed", r#"{"width": 6, "height": 3, "coats": 2}"#),
        ],
        ..CALLING
    },
    Example {
        tools: &[RENEW, TIDES, PARCEL],
        request: "Where has my parcel 77-A got to?",
        needed: "the place of parcel 77-A",
        offered: "track_parcel finds a parcel",
        calls: &[("track_parcel", r#"{"number": "77-A"}"#)],
        ..CALLING
    },
    Example {
        tools: &[TIDES],
        request: "What is the water temperature in Oslo?",
        needed: "the water temperature in Oslo",
        offered: "tides.lookup gets tide times",
        answer: NO_TOOL,
        ..CALLING
    },
    Example {
        tools: &[PARCEL, RENEW, TIDES],
        request: "Renew Moby Dick and Emma for 2 weeks. Also, where is parcel ZX81?",
        needed: "renewing Moby Dick; renewing Emma; the place of parcel ZX81",
        offered: "library.renew renews a book and track_parcel finds a parcel",
        calls: &[
            ("library.renew", r#"{"title": "Moby Dick", "weeks": 2}"#),
            ("library.renew", r#"{"title": "Emma", "weeks": 2}"#),
            ("track_parcel", r#"{"number": "ZX81"}"#),
        ],
        ..CALLING
    },
];

pub(super) fn messages() -> Vec<Message> {
    let render = |(tool, arguments): &(&str, &str)| {
        render_call(tool, &serde_json::from_str(arguments).expect("the examples are valid JSON"))
    };
    let mut messages = Vec::new();
    for Example { tools, request, needed, offered, calls, result, answer } in EXAMPLES {
        let verdict = if calls.is_empty() { DOES_NOT_FIT } else { FITS };
        let mut reply = vec![format!("<think>Needed: {needed}. {offered}. {verdict}</think>")];
        reply.extend(calls.iter().map(render));
        reply.extend(answer.filter(|_| calls.is_empty()).map(str::to_owned));
        messages
            .push(Message::new(Role::User, format!("Tools:\n{}\n\n{request}", tools.join("\n"))));
        messages.push(Message::new(Role::Assistant, reply.join("\n")));
        if let Some((result, answer)) = result.zip(*answer) {
            messages.push(Message::new(Role::User, tool_response(result)));
            messages.push(Message::new(Role::Assistant, answer));
        }
    }
    messages
}

/// Whether reasoning ends as the examples' does where the nearest tool is of no use.
pub(super) fn finds_no_fit(reasoning: &str) -> bool {
    reasoning.ends_with(DOES_NOT_FIT)
}
