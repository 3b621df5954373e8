//! Spells names and ids so that every service takes them.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

/// The limits of the strictest service. One rule for all keeps a name the same across providers.
pub(crate) const LONGEST_NAME: usize = 64;
pub(crate) const LONGEST_ID: usize = 40;
const SUFFIX: usize = "_0123abcd".len();

/// Gives each text a spelling of its own, which depends only on those asked for before it.
pub(crate) struct Spelling<'a> {
    longest: usize,
    given: HashMap<&'a str, Cow<'a, str>>,
    taken: HashSet<Cow<'a, str>>,
}

impl<'a> Spelling<'a> {
    pub(crate) fn new(longest: usize) -> Self {
        Self { longest, given: HashMap::new(), taken: HashSet::new() }
    }

    pub(crate) fn allows(&self, text: &str) -> bool {
        text.len() <= self.longest && text.starts_with(can_start) && text.chars().all(can_follow)
    }

    pub(crate) fn of(&mut self, text: &'a str) -> Cow<'a, str> {
        if let Some(spelling) = self.given.get(text) {
            return spelling.clone();
        }
        let (mut spelling, mut hash) = (Cow::Borrowed(text), fnv(text));
        while !self.allows(&spelling) || self.taken.contains(&spelling) {
            let start = (!text.starts_with(can_start)).then_some('_');
            let rest = text.chars().map(|c| if can_follow(c) { c } else { '_' });
            let stem: String = start.into_iter().chain(rest).take(self.longest - SUFFIX).collect();
            spelling = format!("{stem}_{hash:08x}").into();
            hash = hash.wrapping_add(1);
        }
        self.taken.insert(spelling.clone());
        self.given.insert(text, spelling.clone());
        spelling
    }

    /// The text that was given `spelling`.
    pub(crate) fn back(&self, spelling: &str) -> Option<&'a str> {
        self.given.iter().find(|(_, given)| *given == spelling).map(|(text, _)| *text)
    }
}

fn can_start(c: char) -> bool {
    c.is_ascii_alphabetic() || c == '_'
}

fn can_follow(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// Unlike the standard hasher's, its values will be the same in the next release.
fn fnv(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}
