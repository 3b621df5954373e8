//! Every vendor's tags and special tokens, reduced to the few roles that they play.

use crate::cursor::Cursor;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// Opens a call or a section of calls.
    Open,
    Close,
    /// Stands between a call's name and its arguments.
    Separator,
    CallId,
    Function,
    FunctionEnd,
    Parameter,
    ParameterEnd,
    Key,
    KeyEnd,
    Value,
    ValueEnd,
    Think,
    ThinkEnd,
    /// Opens a tool's result or another speaker's turn.
    Result,
    /// Opens the header of a Harmony message.
    Header,
    /// Ends a message.
    Stop,
}

/// `<name>` and `</name>`: the name, and the roles of the opening and the closing tag.
const ELEMENTS: &[(&str, Role, Option<Role>)] = &[
    ("tool_call", Role::Open, Some(Role::Close)),
    ("tool_calls", Role::Open, Some(Role::Close)),
    ("toolcall", Role::Open, Some(Role::Close)),
    ("tool_use", Role::Open, Some(Role::Close)),
    ("function_call", Role::Open, Some(Role::Close)),
    ("function_calls", Role::Open, Some(Role::Close)),
    ("longcat_tool_call", Role::Open, Some(Role::Close)),
    // Qwen, Llama, MiniMax, DeepSeek
    ("function", Role::Function, Some(Role::FunctionEnd)),
    ("invoke", Role::Function, Some(Role::FunctionEnd)),
    ("parameter", Role::Parameter, Some(Role::ParameterEnd)),
    // GLM
    ("arg_key", Role::Key, Some(Role::KeyEnd)),
    ("arg_value", Role::Value, Some(Role::ValueEnd)),
    // FunctionGemma
    ("start_function_call", Role::Open, None),
    ("end_function_call", Role::Close, None),
    ("start_function_response", Role::Result, None),
    ("start_of_turn", Role::Result, None),
    ("end_of_turn", Role::Stop, None),
    // Reasoning and results
    ("think", Role::Think, Some(Role::ThinkEnd)),
    ("thinking", Role::Think, Some(Role::ThinkEnd)),
    ("tool_response", Role::Result, None),
    ("tool_result", Role::Result, None),
    ("tool_results", Role::Result, None),
    ("tool_call_result", Role::Result, None),
    ("tool_output", Role::Result, None),
    ("function_output", Role::Result, None),
    ("function_response", Role::Result, None),
    ("function_result", Role::Result, None),
    ("function_results", Role::Result, None),
    ("output", Role::Result, None),
    ("result", Role::Result, None),
    ("observation", Role::Result, None),
];

/// `<|name|>`: like elements, but only with bars, since some are ordinary words.
const TOKENS: &[(&str, Role, Option<Role>)] = &[
    // DeepSeek, Kimi, LFM
    ("calls", Role::Open, Some(Role::Close)),
    ("tool_calls_begin", Role::Open, None),
    ("tool_calls_end", Role::Close, None),
    ("tool_calls_section_begin", Role::Open, None),
    ("tool_calls_section_end", Role::Close, None),
    ("tool_call_section_begin", Role::Open, None),
    ("tool_call_section_end", Role::Close, None),
    ("tool_call_begin", Role::Open, None),
    ("tool_call_start", Role::Open, None),
    ("tool_call_end", Role::Close, None),
    ("tool_sep", Role::Separator, None),
    ("tool_call_argument_begin", Role::Separator, None),
    ("tool_outputs_begin", Role::Result, None),
    ("tool_output_begin", Role::Result, None),
    ("tool_response_start", Role::Result, None),
    ("end_of_sentence", Role::Stop, None),
    // Llama
    ("python_tag", Role::Open, None),
    ("python_start", Role::Open, None),
    ("python_end", Role::Close, None),
    ("eom", Role::Stop, None),
    ("eot", Role::Stop, None),
    ("eom_id", Role::Stop, None),
    ("eot_id", Role::Stop, None),
    ("start_header_id", Role::Result, None),
    // Command, InternLM
    ("start_action", Role::Open, None),
    ("end_action", Role::Close, None),
    ("start_thinking", Role::Think, None),
    ("end_thinking", Role::ThinkEnd, None),
    ("action_start", Role::Open, None),
    ("plugin", Role::Open, None),
    ("action_end", Role::Close, None),
    // Harmony
    ("start", Role::Header, None),
    ("channel", Role::Header, None),
    ("call", Role::Stop, None),
    ("end", Role::Stop, None),
    ("return", Role::Stop, None),
    // ChatML
    ("im_start", Role::Result, None),
    ("user", Role::Result, None),
    ("im_end", Role::Stop, None),
    ("endoftext", Role::Stop, None),
];

/// Markers that follow no pattern: Mistral's, LM Studio's, and Gemma's thought channel.
const LITERALS: &[(&str, Role)] = &[
    ("[TOOL_CALLS]", Role::Open),
    ("[/TOOL_CALLS]", Role::Close),
    ("[TOOL_REQUEST]", Role::Open),
    ("[END_TOOL_REQUEST]", Role::Close),
    ("[CALL_ID]", Role::CallId),
    ("[ARGS]", Role::Separator),
    ("[TOOL_RESULTS]", Role::Result),
    ("[THINK]", Role::Think),
    ("[/THINK]", Role::ThinkEnd),
    ("<|channel>thought", Role::Think),
    ("<channel|>", Role::ThinkEnd),
];

const NAMESPACES: &[&str] = &["minimax:", "mm:", "seed:", "antml:"];
const BARS: [char; 3] = ['|', '｜', '‖'];
const MAX_ATTRIBUTE_CHARS: usize = 160;

/// The characters that a tag can start with.
pub(crate) const TAG_STARTS: [char; 2] = ['<', '['];

#[derive(Debug, Clone, Copy)]
pub(crate) struct Tag<'a> {
    pub(crate) role: Role,
    /// What follows the tag's own name: `=path` or `name="path" string="true"`.
    attributes: &'a str,
}

impl Role {
    pub(crate) fn ends_call(self) -> bool {
        matches!(self, Self::Close | Self::FunctionEnd | Self::Stop)
    }

    pub(crate) fn starts_call(self) -> bool {
        matches!(self, Self::Open | Self::Function)
    }
}

impl<'a> Tag<'a> {
    /// The function or parameter that the tag names.
    pub(crate) fn name(&self) -> Option<&'a str> {
        let value = match self.attributes.strip_prefix('=') {
            Some(value) => value,
            None => self.attributes.split_once("name=")?.1,
        };
        value.trim_start_matches(['"', '\'', ' ']).split(['"', '\'', ' ', ',', '=']).next()
    }

    /// Whether this is Qwen's `<parameter=name>`, whose value stands on lines of its own.
    pub(crate) fn is_qwen_style(&self) -> bool {
        self.attributes.starts_with('=')
    }

    pub(crate) fn is_self_closing(&self) -> bool {
        self.attributes.ends_with('/')
    }

    /// Whether DeepSeek's `string="false"` says that the value is JSON.
    pub(crate) fn holds_json(&self) -> bool {
        self.attributes.contains(r#"string="false""#)
    }
}

impl<'a> Cursor<'a> {
    pub(crate) fn eat_tag(&mut self) -> Option<Tag<'a>> {
        if !self.is_at(&TAG_STARTS) {
            return None;
        }
        let literal = LITERALS.iter().find(|(text, _)| self.eat(text));
        literal.map(|&(_, role)| Tag { role, attributes: "" }).or_else(|| self.attempt(angled))
    }

    /// Moves past whitespace and a tag, if the tag has this role.
    pub(crate) fn eat_role(&mut self, role: Role) -> Option<Tag<'a>> {
        self.attempt(|probe| {
            probe.skip_whitespace();
            probe.eat_tag().filter(|tag| tag.role == role)
        })
    }

    pub(crate) fn role(mut self) -> Option<Role> {
        self.eat_tag().map(|tag| tag.role)
    }
}

fn angled<'a>(cursor: &mut Cursor<'a>) -> Option<Tag<'a>> {
    let eat_bars =
        |cursor: &mut Cursor<'_>| !cursor.take_at_most(2, |c| BARS.contains(&c)).is_empty();
    cursor.eat("<").then_some(())?;
    let has_slash = cursor.eat("/");
    let bars_before = eat_bars(cursor) || cursor.eat(" | DSML | ");
    let has_slash = has_slash || (bars_before && cursor.eat("/"));
    if cursor.eat("DSML") {
        eat_bars(cursor);
        cursor.eat(" ");
    }
    cursor.eat_any(NAMESPACES);
    let initial = cursor.peek().filter(char::is_ascii_alphabetic)?.to_ascii_lowercase();
    let tokens = if bars_before { TOKENS } else { &[] };
    let mut entries = ELEMENTS.iter().chain(tokens).filter(|entry| entry.0.starts_with(initial));
    let &(_, opening, closing) = entries.find(|entry| eat_name(cursor, entry.0))?;
    let bars_after = eat_bars(cursor);
    // Gemma closes with `<name|>`.
    let role = if has_slash || (bars_after && !bars_before) { closing? } else { opening };

    let takes_name = matches!(role, Role::Function | Role::Parameter);
    let mut attributes = "";
    if takes_name || matches!(role, Role::Open | Role::Result) {
        let is_end = |c| matches!(c, '<' | '>' | '\n' | '{' | '(');
        attributes = cursor.take_at_most(MAX_ATTRIBUTE_CHARS, |c| !is_end(c));
    }
    let tag = Tag { role, attributes: attributes.trim() };
    // Llama may go from the name straight to the arguments: `<function=shell{…}`.
    let early_ends: &[_] = if role == Role::Function { &['\n', '{', '('] } else { &['\n'] };
    let is_finished = cursor.eat(">") || (tag.is_qwen_style() && cursor.is_at(early_ends));
    (is_finished && (!takes_name || tag.name().is_some())).then_some(tag)
}

fn eat_name(cursor: &mut Cursor<'_>, name: &str) -> bool {
    let plain = |c: char| if matches!(c, '▁' | '-') { '_' } else { c.to_ascii_lowercase() };
    let whole_name = |probe: &mut Cursor<'_>| {
        let matches = name.chars().all(|wanted| probe.eat_if(|c| plain(c) == wanted).is_some());
        (matches && probe.is_at(&['>', '=', ' ', '|', '｜', '‖'])).then_some(())
    };
    cursor.attempt(whole_name).is_some()
}
