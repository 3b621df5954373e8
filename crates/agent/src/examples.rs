//! The exchanges that open a conversation. Models copy what they have seen done far better than
//! they follow what they are told, and a small one leans on whichever tool it saw most.

use senota_actions::render_call;
use senota_calling::wording::tool_response;
use senota_events::{Message, Role};

use crate::prompt::{due, reminder};

struct Example {
    request: &'static str,
    /// Each call's tool, its arguments, and its result in the tool's real words.
    calls: &'static [(&'static str, &'static str, &'static str)],
    answer: &'static str,
    /// Whether capable models are shown it too.
    is_for_all: bool,
}

const IN_A_PROJECT: &[Example] = &[
    Example {
        request: "What license is named in about.txt?",
        calls: &[(
            "read_file",
            r#"{"path": "about.txt"}"#,
            "about.txt has 2 lines.\nA chess clock.\nLicense: MIT",
        )],
        answer: "about.txt names the MIT license.",
        is_for_all: true,
    },
    Example {
        request: "Where is parseDate used?",
        calls: &[(
            "grep",
            r#"{"pattern": "parseDate"}"#,
            "Found 1 line with \"parseDate\" in 1 file.\nsrc/cal.js:9: parseDate(text)",
        )],
        answer: "parseDate is used in src/cal.js, on line 9.",
        is_for_all: false,
    },
    REMINDING,
    REMINDED,
    Example { is_for_all: true, ..KNOWING },
    Example {
        request: "Raise the retries in net.toml to 5.",
        calls: &[
            (
                "edit_file",
                r#"{"path": "net.toml", "old": "retries=3", "new": "retries=5"}"#,
                "Error: Nothing changed: old is not in net.toml. The closest text is at line 1. \
                 Copy old exactly from it:\nretries = 3",
            ),
            (
                "edit_file",
                r#"{"path": "net.toml", "old": "retries = 3", "new": "retries = 5"}"#,
                "Changed net.toml in 1 place, at line 1.",
            ),
        ],
        answer: "I raised the retries in net.toml to 5.",
        is_for_all: false,
    },
    Example {
        request: "What is in plans.doc?",
        calls: &[("read_file", r#"{"path": "plans.doc"}"#, "Error: plans.doc does not exist.")],
        answer: "plans.doc does not exist, so I could not read it.",
        is_for_all: false,
    },
    Example {
        request: "Move pic.png to old/.",
        calls: &[(
            "shell",
            r#"{"command": "mv pic.png old/"}"#,
            "Exit status 0. It printed nothing.\nIt created old/pic.png. It deleted pic.png.",
        )],
        answer: "I moved pic.png to old/.",
        is_for_all: true,
    },
    Example {
        request: "What does the warning in build.out say?",
        calls: &[(
            "grep",
            r#"{"pattern": "warning", "path": "build.out"}"#,
            "Found 1 line with \"warning\" in build.out.\nbuild.out:740: warning: disk is low",
        )],
        answer: "The warning in build.out says: disk is low.",
        is_for_all: false,
    },
    Example {
        request: "Put \"Code\" and the number from pin.txt in note.md.",
        calls: &[
            ("read_file", r#"{"path": "pin.txt"}"#, "pin.txt has 1 line.\n45"),
            (
                "write_file",
                r#"{"path": "note.md", "content": "Code 45"}"#,
                "Created note.md with 1 line.",
            ),
        ],
        answer: "I wrote Code 45 to note.md.",
        is_for_all: false,
    },
    Example {
        request: "Also add a line with the word done.",
        calls: &[(
            "write_file",
            r#"{"path": "note.md", "content": "done", "append": true}"#,
            "Added to the end of note.md. It now has 2 lines.",
        )],
        answer: "I added done to the end of note.md.",
        is_for_all: false,
    },
];

const REMINDING: Example = Example {
    request: "Remind me to call the bank in an hour.",
    calls: &[(
        "schedule",
        r#"{"message": "Call the bank", "in": "1 hour"}"#,
        "Scheduled for Mon 2024-05-06T15:10:00+02:00. Its id is 4k7mq2xw.",
    )],
    answer: "I will remind you to call the bank in an hour.",
    is_for_all: false,
};

/// Without this, a small model schedules a reminder again when it comes.
const REMINDED: Example = Example {
    request: concat!(due!(), "Call the bank"),
    calls: &[],
    answer: "It is time to call the bank.",
    is_for_all: false,
};

const KNOWING: Example = Example {
    request: "Who painted Guernica?",
    calls: &[],
    answer: "Pablo Picasso painted Guernica.",
    is_for_all: false,
};

const WITHOUT_A_PROJECT: &[Example] = &[
    Example {
        request: "Remember that my sister is called Ida.",
        calls: &[(
            "write_file",
            r#"{"path": "notes.md", "content": "The user's sister is called Ida.", "append": true}"#,
            "Added to the end of notes.md. It now has 3 lines.",
        )],
        answer: "I noted that your sister is called Ida.",
        is_for_all: false,
    },
    REMINDING,
    REMINDED,
    KNOWING,
    Example {
        request: "I do not drink coffee. Remember that.",
        calls: &[(
            "write_file",
            r#"{"path": "notes.md", "content": "The user does not drink coffee.", "append": true}"#,
            "Added to the end of notes.md. It now has 4 lines.",
        )],
        answer: "I noted that you do not drink coffee.",
        is_for_all: false,
    },
    Example {
        request: "What is my sister's name?",
        calls: &[],
        answer: "Your sister is called Ida.",
        is_for_all: false,
    },
];

/// The examples that suit the model, and call only tools that it has.
pub(crate) fn messages(
    is_small: bool,
    has_workspace: bool,
    has_tool: impl Fn(&str) -> bool,
) -> Vec<Message> {
    let suits = |example: &&Example| {
        (is_small || example.is_for_all) && example.calls.iter().all(|(tool, ..)| has_tool(tool))
    };
    let mut messages = Vec::new();
    for example in if has_workspace { IN_A_PROJECT } else { WITHOUT_A_PROJECT }.iter().filter(suits)
    {
        messages.push(Message::new(Role::User, example.request));
        for (tool, arguments, result) in example.calls {
            let arguments = serde_json::from_str(arguments).expect("the examples are valid JSON");
            messages.push(Message::new(Role::Assistant, render_call(tool, &arguments)));
            let reminder =
                reminder(example.request).filter(|_| is_small && !result.starts_with("Error"));
            let parts: Vec<_> = std::iter::once(tool_response(result)).chain(reminder).collect();
            messages.push(Message::new(Role::User, parts.join("\n\n")));
        }
        messages.push(Message::new(Role::Assistant, example.answer));
    }
    messages
}
