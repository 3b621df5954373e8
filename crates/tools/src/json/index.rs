//! Where a JSON text's large arrays and objects are, and where some of their members begin.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufReader, SeekFrom, Write};
use std::path::Path;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::{Source, checked};

/// Less than this is passed over sooner than looked up.
const STRIDE: u64 = 64 << 10;
const DEEPEST: usize = 128;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Index {
    /// Where the text begins, after any byte order mark.
    pub start: u64,
    /// By where they begin.
    pub containers: BTreeMap<u64, Container>,
    /// The values one after another, if there are several, as in JSON Lines.
    pub sequence: Option<Container>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Container {
    pub end: u64,
    pub members: u64,
    /// The number of a member and a place just before it, about every [`STRIDE`] bytes.
    pub marks: Vec<(u64, u64)>,
}

impl Container {
    fn count(&mut self, start: u64, place: u64) {
        if place - self.marks.last().map_or(start, |mark| mark.1) >= STRIDE {
            self.marks.push((self.members, place));
        }
        self.members += 1;
    }
}

impl Index {
    /// The one that is kept at `path`, or a new one. Fails with `InvalidData` if it is no JSON.
    pub(super) fn of(source: &mut dyn Source, path: Option<&Path>) -> io::Result<Self> {
        if let Some(index) = path.and_then(|path| checked::decode(&fs::read(path).ok()?)) {
            return Ok(index);
        }
        let index = Self::build(source)?;
        // It can always be made again.
        let _ = path.map(|path| index.save(path));
        Ok(index)
    }

    fn save(&self, path: &Path) -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&checked::encode(self))?;
        Ok(file.persist(path).map(drop)?)
    }

    fn build(source: &mut dyn Source) -> io::Result<Self> {
        let start = if source.fill_buf()?.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        // A log or a column of numbers is not worth a pass.
        if !matches!(
            source.fill_buf()?[start..].trim_ascii_start().first(),
            Some(b'[' | b'{' | b'"')
        ) {
            return Err(invalid("it does not begin with [ or {"));
        }
        let start = source.seek(SeekFrom::Start(start as u64))?;
        let values = serde_json::Deserializer::from_reader(BufReader::new(&mut *source));
        values.into_iter::<IgnoredAny>().try_for_each(|value| value.map(drop)).map_err(invalid)?;

        let mut builder =
            Builder { index: Self { start, ..Self::default() }, ..Builder::default() };
        let mut place = source.seek(SeekFrom::Start(start))?;
        while let bytes @ [_, ..] = source.fill_buf()? {
            builder.take(bytes, place)?;
            let length = bytes.len();
            source.consume(length);
            place += length as u64;
        }
        let sequence = Some(Container { end: place, ..builder.top }).filter(|top| top.members > 1);
        Ok(Self { sequence, ..builder.index })
    }
}

#[derive(Default)]
struct Builder {
    index: Index,
    top: Container,
    open: Vec<(u64, Container)>,
    strings: Strings,
    /// Whether the innermost container's next token belongs to a member that has been counted.
    is_in_member: bool,
}

impl Builder {
    fn take(&mut self, bytes: &[u8], base: u64) -> io::Result<()> {
        let mut at = 0;
        while at < bytes.len() {
            if self.strings.is_inside {
                at += self.strings.pass(&bytes[at..]);
                self.is_in_member &= self.strings.is_inside || !self.open.is_empty();
                continue;
            }
            let (byte, place) = (bytes[at], base + at as u64);
            at += 1;
            match byte {
                b',' => self.is_in_member = false,
                b']' | b'}' => self.close(place),
                b' ' | b'\n' | b'\r' | b'\t' => self.is_in_member &= !self.open.is_empty(),
                _ => self.token(byte, place)?,
            }
        }
        Ok(())
    }

    fn token(&mut self, byte: u8, place: u64) -> io::Result<()> {
        let opens = matches!(byte, b'[' | b'{');
        self.strings.is_inside = byte == b'"';
        match self.open.last_mut() {
            Some((start, container)) if !self.is_in_member => container.count(*start, place),
            None if !self.is_in_member || opens || byte == b'"' => self.top.count(0, place),
            _ => {}
        }
        self.is_in_member = !opens;
        if opens {
            if self.open.len() == DEEPEST {
                return Err(invalid(format!("it is nested more than {DEEPEST} deep")));
            }
            self.open.push((place, Container::default()));
        }
        Ok(())
    }

    fn close(&mut self, place: u64) {
        if let Some((start, container)) =
            self.open.pop().filter(|(start, _)| place - start >= STRIDE)
        {
            self.index.containers.insert(start, Container { end: place + 1, ..container });
        }
        self.is_in_member = !self.open.is_empty();
    }
}

/// Finds the ends of strings in text that comes in pieces.
#[derive(Default)]
pub(super) struct Strings {
    pub is_inside: bool,
    is_escaped: bool,
}

impl Strings {
    /// Goes on within a string, and returns how many of `bytes`, which has some, that passed.
    pub(super) fn pass(&mut self, bytes: &[u8]) -> usize {
        if std::mem::take(&mut self.is_escaped) {
            return 1;
        }
        let Some(at) = memchr::memchr2(b'"', b'\\', bytes) else { return bytes.len() };
        self.is_escaped = bytes[at] == b'\\';
        self.is_inside = self.is_escaped;
        at + 1
    }
}

fn invalid(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause)
}
