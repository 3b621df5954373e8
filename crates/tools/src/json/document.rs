//! Moves about in a JSON text that is known to be valid, through a small window.

use std::io::{self, Read, Seek, SeekFrom};

use super::index::{Container, Index, Strings};
use super::path::Step;
use crate::{Source, Stored};

const WINDOW: u64 = 128 << 10;
const LONGEST_KEY: usize = 4096;

/// A value, by where it begins.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Node {
    pub kind: Kind,
    pub start: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Object,
    Array,
    /// Several values one after another, which count as an array.
    Sequence,
    Scalar,
}

/// A place between the members of an array or an object.
pub(super) struct Members {
    of: Node,
    /// Of the next.
    pub number: u64,
    place: u64,
    /// The last one's value, which is passed over only if another is wanted.
    last: Option<Node>,
}

pub(super) struct Document {
    source: Box<dyn Source>,
    index: Index,
    window: Vec<u8>,
    base: u64,
    root: Node,
}

impl Document {
    pub(super) fn open(Stored { content: mut source, index }: Stored) -> io::Result<Self> {
        let index = Index::of(&mut *source, index.as_deref())?;
        let root = Node { kind: Kind::Sequence, start: index.start };
        let mut document = Self { source, index, window: Vec::new(), base: 0, root };
        if document.index.sequence.is_none() {
            document.root = document.next_value(root.start)?.unwrap_or(root);
        }
        Ok(document)
    }

    pub(super) fn root(&self) -> Node {
        self.root
    }

    /// What is at `path` from `node`, or else how many of its steps led somewhere, and where.
    pub(super) fn find(
        &mut self,
        mut node: Node,
        path: &[Step],
    ) -> io::Result<Result<Node, (usize, Node)>> {
        for (taken, step) in path.iter().enumerate() {
            match self.child(node, step)? {
                Some(child) => node = child,
                None => return Ok(Err((taken, node))),
            }
        }
        Ok(Ok(node))
    }

    fn child(&mut self, node: Node, step: &Step) -> io::Result<Option<Node>> {
        match (node.kind, step.parse::<i64>()) {
            (Kind::Object, _) => {
                let mut members = self.members(node, 0)?;
                while let Some((key, value)) = self.next(&mut members)? {
                    if self.is_key(key, step)? {
                        return Ok(Some(value));
                    }
                }
                Ok(None)
            }
            (Kind::Array | Kind::Sequence, Ok(number)) => {
                let from = if number < 0 { self.count(node)? } else { 0 };
                let Some(number) = from.checked_add_signed(number) else { return Ok(None) };
                let mut members = self.members(node, number)?;
                Ok(self.next(&mut members)?.map(|(_, value)| value))
            }
            _ => Ok(None),
        }
    }

    /// The place before the member `number`.
    pub(super) fn members(&mut self, of: Node, number: u64) -> io::Result<Members> {
        let marks = self.container(of).map_or(&[][..], |container| &container.marks);
        let first = (0, of.start + u64::from(of.kind != Kind::Sequence));
        let mark = marks[..marks.partition_point(|mark| mark.0 <= number)].last().unwrap_or(&first);
        let mut members = Members { of, number: mark.0, place: mark.1, last: None };
        while members.number < number && self.next(&mut members)?.is_some() {}
        Ok(members)
    }

    /// The next member's key and value. In an array, the two are the same.
    pub(super) fn next(&mut self, members: &mut Members) -> io::Result<Option<(Node, Node)>> {
        if let Some(last) = members.last.take() {
            members.place = self.end(last)?;
        }
        let Some(key) = self.next_value(members.place)? else { return Ok(None) };
        let mut value = key;
        if members.of.kind == Kind::Object {
            let colon = self.end(key)?;
            value = self.next_value(colon)?.ok_or(io::ErrorKind::UnexpectedEof)?;
        }
        (members.last, members.number) = (Some(value), members.number + 1);
        Ok(Some((key, value)))
    }

    pub(super) fn count(&mut self, node: Node) -> io::Result<u64> {
        match self.container(node) {
            Some(container) => Ok(container.members),
            None => Ok(self.members(node, u64::MAX)?.number),
        }
    }

    /// Where a value ends.
    pub(super) fn end(&mut self, node: Node) -> io::Result<u64> {
        if let Some(container) = self.container(node) {
            return Ok(container.end);
        }
        let (mut place, mut depth, mut strings) = (node.start, 0_usize, Strings::default());
        loop {
            let bytes @ [_, ..] = self.bytes_at(place)? else { return Ok(place) };
            let mut at = 0;
            while at < bytes.len() {
                if strings.is_inside {
                    at += strings.pass(&bytes[at..]);
                    if !strings.is_inside && depth == 0 {
                        return Ok(place + at as u64);
                    }
                    continue;
                }
                let is_within_scalar = depth == 0 && place + at as u64 > node.start;
                match bytes[at] {
                    b',' | b'[' | b']' | b'{' | b'}' | b'"' | b' ' | b'\n' | b'\r' | b'\t'
                        if is_within_scalar =>
                    {
                        return Ok(place + at as u64);
                    }
                    b']' | b'}' if depth <= 1 => return Ok(place + at as u64 + 1),
                    b']' | b'}' => depth -= 1,
                    b'[' | b'{' => depth += 1,
                    b'"' => strings.is_inside = true,
                    _ => {}
                }
                at += 1;
            }
            place += at as u64;
        }
    }

    /// A value's text, if it has at most `most` bytes.
    pub(super) fn text(&mut self, node: Node, most: usize) -> io::Result<Option<Vec<u8>>> {
        let length = usize::try_from(self.end(node)? - node.start).ok().filter(|it| *it <= most);
        length.map(|length| self.start_of(node, length)).transpose()
    }

    /// The first `length` bytes of a value.
    pub(super) fn start_of(&mut self, node: Node, length: usize) -> io::Result<Vec<u8>> {
        let mut text = Vec::with_capacity(length);
        while text.len() < length
            && let bytes @ [_, ..] = self.bytes_at(node.start + text.len() as u64)?
        {
            text.extend_from_slice(&bytes[..bytes.len().min(length - text.len())]);
        }
        Ok(text)
    }

    fn is_key(&mut self, key: Node, wanted: &str) -> io::Result<bool> {
        Ok(match self.text(key, LONGEST_KEY)?.as_deref() {
            Some([_, plain @ .., _]) if !plain.contains(&b'\\') => plain == wanted.as_bytes(),
            Some(text) => serde_json::from_slice::<String>(text).is_ok_and(|key| key == wanted),
            None => false,
        })
    }

    fn container(&self, node: Node) -> Option<&Container> {
        match node.kind {
            Kind::Sequence => self.index.sequence.as_ref(),
            Kind::Scalar => None,
            Kind::Object | Kind::Array => self.index.containers.get(&node.start),
        }
    }

    /// The first value at or after `place`, unless its container or the text ends first.
    fn next_value(&mut self, mut place: u64) -> io::Result<Option<Node>> {
        loop {
            let bytes @ [_, ..] = self.bytes_at(place)? else { return Ok(None) };
            let is_gap = |byte: &u8| matches!(byte, b',' | b':' | b' ' | b'\n' | b'\r' | b'\t');
            let Some(at) = bytes.iter().position(|byte| !is_gap(byte)) else {
                place += bytes.len() as u64;
                continue;
            };
            let kind = match bytes[at] {
                b']' | b'}' => return Ok(None),
                b'{' => Kind::Object,
                b'[' => Kind::Array,
                _ => Kind::Scalar,
            };
            return Ok(Some(Node { kind, start: place + at as u64 }));
        }
    }

    /// Some of the bytes from `place` on; none at the text's end.
    fn bytes_at(&mut self, place: u64) -> io::Result<&[u8]> {
        if !(self.base..self.base + self.window.len() as u64).contains(&place) {
            self.base = self.source.seek(SeekFrom::Start(place))?;
            self.window.clear();
            (&mut self.source).take(WINDOW).read_to_end(&mut self.window)?;
        }
        Ok(&self.window[usize::try_from(place - self.base).unwrap_or_default()..])
    }
}
