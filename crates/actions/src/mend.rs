//! The record of what was forgiven in a call.

/// A kind of local repair. Each one changes how a call is spelled, never what it says.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Mend {
    /// The call was not in the taught form: a vendor's tags, a fence, Python or bare JSON.
    Dialect,
    /// The name and arguments were under other keys, or inside a wrapper.
    Envelope,
    /// A tag was missing, doubled or out of place.
    Tag,
    /// Closing braces or brackets were missing or in excess.
    Brackets,
    /// A comma was missing or in excess.
    Comma,
    /// A comment was dropped.
    Comment,
    /// Typographic quotes or full-width punctuation stood for JSON's own.
    Punctuation,
    /// Python or JavaScript spelling: single quotes, unquoted words, `True`, `None`.
    Literal,
    /// Quotes inside a string were not escaped.
    InnerQuotes,
    /// A string held raw line breaks or other control characters.
    RawControl,
    /// A string had an invalid escape, so its backslashes were taken literally.
    Backslashes,
    /// An escape such as `\n` stood outside any string.
    StrayEscape,
    /// A key was repeated with the same value.
    DuplicateKey,
    /// The arguments were JSON inside a string.
    EncodedArguments,
    /// Arguments stood beside the name, outside any `arguments` object.
    FlatArguments,
    /// Values were wrapped in an echo of their schema.
    SchemaEcho,
    /// An argument without a name was given to the tool's only required parameter.
    Positional,
    /// The tool's name differed in case, separators or namespace.
    ToolName,
    /// A field's name differed in case or separators.
    FieldName,
    /// A value was converted, without loss, to the type that the schema wants.
    Type,
    /// An allowed value differed in case or surrounding space.
    EnumCase,
    /// Null for an optional field was dropped.
    NullDropped,
}

impl Mend {
    /// A stable `snake_case` name, for journals and logs.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Dialect => "dialect",
            Self::Envelope => "envelope",
            Self::Tag => "tag",
            Self::Brackets => "brackets",
            Self::Comma => "comma",
            Self::Comment => "comment",
            Self::Punctuation => "punctuation",
            Self::Literal => "literal",
            Self::InnerQuotes => "inner_quotes",
            Self::RawControl => "raw_control",
            Self::Backslashes => "backslashes",
            Self::StrayEscape => "stray_escape",
            Self::DuplicateKey => "duplicate_key",
            Self::EncodedArguments => "encoded_arguments",
            Self::FlatArguments => "flat_arguments",
            Self::SchemaEcho => "schema_echo",
            Self::Positional => "positional",
            Self::ToolName => "tool_name",
            Self::FieldName => "field_name",
            Self::Type => "type",
            Self::EnumCase => "enum_case",
            Self::NullDropped => "null_dropped",
        }
    }
}

/// Mends in the order they were first made, each kind once.
#[derive(Debug, Clone, Default)]
pub(crate) struct Mends(Vec<Mend>);

impl Mends {
    pub(crate) fn add(&mut self, mend: Mend) {
        if !self.0.contains(&mend) {
            self.0.push(mend);
        }
    }

    pub(crate) fn add_all(&mut self, other: &Self) {
        for &mend in &other.0 {
            self.add(mend);
        }
    }

    pub(crate) fn contains(&self, mend: Mend) -> bool {
        self.0.contains(&mend)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn into_vec(self) -> Vec<Mend> {
        self.0
    }
}
