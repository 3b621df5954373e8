//! What a small model is shown before a client's conversation: one call, several, and none.

use senota_actions::render_call;
use senota_events::{Message, Role};

use crate::wording::tool_response;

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
    /// Each call's tool and arguments.
    calls: &'static [(&'static str, &'static str)],
    /// What the calls came to, if the example goes on that far.
    result: Option<&'static str>,
    answer: Option<&'static str>,
}

const CALLING: Example =
    Example { tools: &[], request: "", calls: &[], result: None, answer: None };

const EXAMPLES: &[Example] = &[
    Example {
        tools: &[TIDES],
        request: "When are the tides in Brest over the next 3 days?",
        calls: &[("tides.lookup", r#"{"harbour": "Brest", "days": 3}"#)],
        result: Some(r#"{"high": ["06:10", "06:55", "07:40"]}"#),
        answer: Some("High tide in Brest is at 06:10, 06:55 and 07:40."),
    },
    Example {
        tools: &[PAINT],
        request: "How much does a plumber charge for an hour?",
        answer: Some(
            "None of the tools fits: paint_needed works out litres of paint, not what a plumber charges.",
        ),
        ..CALLING
    },
    Example {
        tools: &[PAINT],
        request: "How much paint do I need for a wall of 4 by 2.5 metres, and for one of 6 by 3 \
                  metres with two coats?",
        calls: &[
            ("paint_needed", r#"{"width": 4, "height": 2.5}"#),
            ("paint_needed", r#"{"width": 6, "height": 3, "coats": 2}"#),
        ],
        ..CALLING
    },
    Example {
        tools: &[PARCEL, RENEW, TIDES],
        request: "Renew Moby Dick and Emma for 2 weeks. Also, where is parcel ZX81?",
        calls: &[
            ("library.renew", r#"{"title": "Moby Dick", "weeks": 2}"#),
            ("library.renew", r#"{"title": "Emma", "weeks": 2}"#),
            ("track_parcel", r#"{"number": "ZX81"}"#),
        ],
        ..CALLING
    },
    Example {
        tools: &[TIDES],
        request: "What is the water temperature in Oslo?",
        answer: Some(
            "None of the tools fits: tides.lookup gets tide times, not the water temperature.",
        ),
        ..CALLING
    },
    Example {
        tools: &[RENEW, PARCEL],
        request: "Where has my parcel 77-A got to?",
        calls: &[("track_parcel", r#"{"number": "77-A"}"#)],
        ..CALLING
    },
];

pub(super) fn messages() -> Vec<Message> {
    let render = |(tool, arguments): &(&str, &str)| {
        render_call(tool, &serde_json::from_str(arguments).expect("the examples are valid JSON"))
    };
    let mut messages = Vec::new();
    for Example { tools, request, calls, result, answer } in EXAMPLES {
        messages
            .push(Message::new(Role::User, format!("Tools:\n{}\n\n{request}", tools.join("\n"))));
        if !calls.is_empty() {
            let calls: Vec<_> = calls.iter().map(render).collect();
            messages.push(Message::new(Role::Assistant, calls.join("\n")));
        }
        messages.extend(result.map(|result| Message::new(Role::User, tool_response(result))));
        messages.extend(answer.map(|answer| Message::new(Role::Assistant, answer)));
    }
    messages
}
