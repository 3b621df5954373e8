//! The spelling of JSON's strings and numbers.

/// More digits than any number type holds. Without a limit a model may write nothing else.
const LONGEST_NUMBER: usize = 40;

/// A place between a string's quotes. Only what decodes to Unicode text gets through.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoted {
    Plain,
    /// In a character, whose next byte lies in this range and is followed by `left` more.
    Character {
        least: u8,
        most: u8,
        left: u8,
    },
    /// After a backslash.
    Escape,
    /// In `\uXXXX`, which may have to be the second of a surrogate pair.
    Hex {
        value: u32,
        digits: u8,
        is_second: bool,
    },
    /// Between the two of a pair, before this byte of `\u`.
    Pair(u8),
}

impl Quoted {
    /// Where `byte` leads, which is not the closing quote.
    pub(super) fn after(self, byte: u8) -> Option<Self> {
        let character = |least, most, left| Some(Self::Character { least, most, left });
        let hex = |is_second| Some(Self::Hex { value: 0, digits: 0, is_second });
        match (self, byte) {
            (Self::Plain, b'\\') => Some(Self::Escape),
            (Self::Plain, 0x20..=0x7F)
            | (Self::Escape, b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't') => {
                Some(Self::Plain)
            }
            (Self::Plain, 0xC2..=0xDF) => character(0x80, 0xBF, 0),
            (Self::Plain, 0xE0) => character(0xA0, 0xBF, 1),
            (Self::Plain, 0xED) => character(0x80, 0x9F, 1),
            (Self::Plain, 0xE1..=0xEF) => character(0x80, 0xBF, 1),
            (Self::Plain, 0xF0) => character(0x90, 0xBF, 2),
            (Self::Plain, 0xF1..=0xF3) => character(0x80, 0xBF, 2),
            (Self::Plain, 0xF4) => character(0x80, 0x8F, 2),
            (Self::Character { least, most, left }, _) if (least..=most).contains(&byte) => {
                if left == 0 { Some(Self::Plain) } else { character(0x80, 0xBF, left - 1) }
            }
            (Self::Escape, b'u') => hex(false),
            (Self::Pair(b'\\'), b'\\') => Some(Self::Pair(b'u')),
            (Self::Pair(b'u'), b'u') => hex(true),
            (Self::Hex { value, digits, is_second }, _) => {
                let (value, digits) = (value << 4 | char::from(byte).to_digit(16)?, digits + 1);
                match (digits, value) {
                    (1, _) if is_second && value != 0xD => None,
                    (2, _) if is_second != (0xDC..=0xDF).contains(&value) => None,
                    (4, 0xD800..=0xDBFF) => Some(Self::Pair(b'\\')),
                    (4, _) => Some(Self::Plain),
                    _ => Some(Self::Hex { value, digits, is_second }),
                }
            }
            _ => None,
        }
    }
}

/// Which numbers are allowed.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Numbers {
    #[default]
    None,
    Integers,
    All,
}

impl Numbers {
    pub(super) fn allows(self, text: &[u8]) -> bool {
        let is_spelled = match self {
            Self::None => false,
            Self::Integers => text.iter().all(|byte| matches!(byte, b'-' | b'0'..=b'9')),
            Self::All => true,
        };
        is_spelled
            && text.len() <= LONGEST_NUMBER
            && serde_json::from_slice::<serde_json::Number>(text).is_ok()
    }

    /// What is not yet a number lacks at most a digit.
    pub(super) fn allows_start(self, text: &[u8]) -> bool {
        self != Self::None
            && matches!(text, [b'-' | b'0'..=b'9', ..])
            && (self.allows(text) || self.allows(&[text, b"0"].concat()))
    }
}
