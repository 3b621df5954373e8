//! Changes to the file's text that leave its comments and layout as they are.

use std::fmt::{self, Display};

use serde_json::Value as Json;
use toml_edit::{Document, DocumentMut, InlineTable, Item, Key, Table, TableLike, Value};

use crate::random_token;

const BOM: &str = "\u{feff}";
/// Tables below `[providers.NAME]` are written on one line.
const DEEPEST_HEADING: usize = 2;

/// The file while it is being changed.
pub(crate) struct Text {
    document: DocumentMut,
    has_bom: bool,
    has_crlf: bool,
}

impl Text {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let document = text.trim_start_matches(BOM).replace("\r\n", "\n").parse().ok()?;
        Some(Self { document, has_bom: text.starts_with(BOM), has_crlf: text.contains("\r\n") })
    }

    /// Sets a value, and makes the tables above it. A comment beside the old value stays.
    pub(crate) fn set(&mut self, path: &[&str], value: &Json) {
        let Some((name, above)) = path.split_last() else { return };
        let goes_first = above.is_empty() || self.document.is_empty();
        let opening = goes_first.then(|| self.take_opening_comments()).flatten();
        self.put(above, name, to_toml(value));
        if let Some(opening) = opening {
            self.replace_with(&(opening + self.document.to_string().trim_start()));
        }
    }

    /// What is added to a file with no value above its tables would go above their comments too.
    fn take_opening_comments(&mut self) -> Option<String> {
        let text = self.document.to_string();
        let (opening, rest) = text.split_once("\n\n").unwrap_or((text.trim_end(), ""));
        let is_comment = opening.starts_with('#') && opening.lines().all(|l| l.starts_with('#'));
        if !is_comment || !self.document.get_values().is_empty() {
            return None;
        }
        self.replace_with(&if rest.is_empty() { String::new() } else { format!("\n{rest}") });
        Some(format!("{opening}\n\n"))
    }

    fn replace_with(&mut self, text: &str) {
        self.document = text.parse().expect("only whole entries or comments were added or cut");
    }

    fn put(&mut self, above: &[&str], name: &str, mut value: Value) {
        let mut item = self.document.as_item_mut();
        for (depth, name) in above.iter().enumerate() {
            let has_heading = item.is_table() && depth < DEEPEST_HEADING;
            let Some(table) = item.as_table_like_mut() else { return };
            item = table.entry(name).or_insert(Item::None);
            if !item.is_table_like() {
                *item = if has_heading { implicit_table() } else { InlineTable::new().into() };
            }
        }
        let Some(table) = item.as_table_like_mut() else { return };
        if let Some(old) = table.get_mut(name) {
            if let Some(old) = old.as_value() {
                *value.decor_mut() = old.decor().clone();
            }
            *old = value.into();
            return;
        }
        table.insert(name, value.into());
        if let Some(inline) = item.as_inline_table_mut().filter(|table| is_one_line(table)) {
            inline.fmt();
        }
    }

    /// Gives a table a heading, so that it is there even with nothing in it.
    pub(crate) fn make_table(&mut self, path: &[&str]) {
        if self.find(path).is_none() {
            self.set(&[path, &[""]].concat(), &Json::Bool(true));
        }
        let Some(item) = self.find(path) else { return };
        item.as_table_like_mut().map(|table| table.remove(""));
        if let Some(table) = item.as_table_mut().filter(|table| table.is_empty()) {
            table.set_implicit(false);
            table.set_dotted(false);
        }
    }

    /// Removes a setting or a table. The comments above it stay, since they may be of something else.
    pub(crate) fn remove(&mut self, path: &[&str]) {
        let Some((name, above)) = path.split_last() else { return };
        let Some(parent) = self.find(above) else { return };
        let has_own_line = parent.is_table();
        let Some(parent) = parent.as_table_like_mut() else { return };
        // Comments belong to the line below them, so that line is marked and cut from the text.
        let mark = format!("# {}", random_token());
        match parent.get_mut(name) {
            None => return,
            Some(Item::Table(table)) if !table.is_implicit() && !table.is_dotted() => {
                table.clear();
                table.decor_mut().set_suffix(&mark);
            }
            Some(Item::Value(value)) if has_own_line => {
                *value = Value::from(true).decorated("", &mark);
            }
            Some(_) => drop(parent.remove(name)),
        }
        let text = self.document.to_string();
        if let Some((before, after)) = text.split_once(&mark) {
            let before = &before[..before.rfind('\n').map_or(0, |at| at + 1)];
            let after = after.strip_prefix('\n').unwrap_or(after);
            let closes_gap =
                before.ends_with("\n\n") && (after.is_empty() || after.starts_with('\n'));
            self.replace_with(&format!(
                "{}{after}",
                &before[..before.len() - usize::from(closes_gap)]
            ));
        }
        // A provider or a model outlives its last setting.
        if above.len() == DEEPEST_HEADING {
            self.make_table(above);
        }
    }

    /// Renames an entry of a table where it stands.
    pub(crate) fn rename(&mut self, table: &str, old: &str, new: &str) {
        let Some(table) = self.find(&[table]).and_then(Item::as_table_like_mut) else { return };
        let keys: Vec<_> = table.iter().filter_map(|(name, _)| table.key(name).cloned()).collect();
        for mut key in keys {
            let item = table.remove(&key).unwrap_or_default();
            if key == old {
                key = Key::new(new)
                    .with_leaf_decor(key.leaf_decor().clone())
                    .with_dotted_decor(key.dotted_decor().clone());
            }
            table.entry_format(&key).or_insert(item);
        }
    }

    fn find(&mut self, path: &[&str]) -> Option<&mut Item> {
        let root = self.document.as_item_mut();
        path.iter().try_fold(root, |item, name| item.as_table_like_mut()?.get_mut(name))
    }
}

impl Display for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.document.to_string();
        let text = if self.has_crlf { text.replace('\n', "\r\n") } else { text };
        write!(formatter, "{}{text}", if self.has_bom { BOM } else { "" })
    }
}

fn implicit_table() -> Item {
    let mut table = Table::new();
    table.set_implicit(true);
    table.into()
}

/// One that spans lines may have comments, which tidying it would drop.
fn is_one_line(table: &InlineTable) -> bool {
    !table.to_string().trim().contains('\n')
}

fn to_toml(value: &Json) -> Value {
    match value {
        Json::Bool(value) => (*value).into(),
        Json::Number(number) => {
            number.as_i64().map_or_else(|| number.as_f64().unwrap_or(f64::NAN).into(), Value::from)
        }
        Json::String(text) => text.into(),
        Json::Array(items) => items.iter().map(to_toml).collect(),
        // Checking refuses what TOML has no word for.
        Json::Null | Json::Object(_) => InlineTable::new().into(),
    }
}

/// Where the setting at `path` is written, or else the nearest table above it.
pub(crate) fn offset_of(text: &str, path: &[String]) -> usize {
    let Ok(document) = Document::parse(text) else { return 0 };
    let (mut table, mut offset): (Option<&dyn TableLike>, _) = (Some(document.as_table()), 0);
    for name in path {
        let Some((key, item)) = table.and_then(|table| table.get_key_value(name)) else { break };
        (table, offset) = (item.as_table_like(), key.span().map_or(offset, |span| span.start));
    }
    offset
}

/// The parts of a key such as `models."work/big".temperature`.
pub fn parse_key(key: &str) -> Option<Vec<String>> {
    Some(Key::parse(key).ok()?.iter().map(|part| part.get().to_owned()).collect())
}

/// The key that has these parts.
pub fn spell_key<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    parts.into_iter().map(|part| Key::new(part).to_string()).collect::<Vec<_>>().join(".")
}
