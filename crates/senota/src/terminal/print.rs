//! Results on stdout.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use console::{Alignment, measure_text_width, pad_str, style};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use senota_events::{Code, Result};
use serde::Serialize;

use super::Screen;

static READER_HAS_GONE: AtomicBool = AtomicBool::new(false);

/// `text` with whatever could steer a terminal, or hide text from its reader, spelled out.
pub(crate) fn inert(text: &str) -> String {
    let mut clean = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        if is_active(character) {
            clean.extend(character.escape_default());
        } else {
            clean.push(character);
        }
    }
    clean
}

fn is_active(character: char) -> bool {
    let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || (character.is_control() && !matches!(character, '\n' | '\t'))
}

/// A reader that has gone, as `head` does, is no failure; a full disk is.
pub(crate) fn written(result: io::Result<()>) -> Result<()> {
    match result {
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => {
            READER_HAS_GONE.store(true, Ordering::Relaxed);
        }
        Err(cause) => return Err(Code::OutputFailed.with("cause", cause)),
        Ok(()) => {}
    }
    Ok(())
}

/// Whether a command that would print for ever can stop.
pub(crate) fn reader_has_gone() -> bool {
    READER_HAS_GONE.load(Ordering::Relaxed)
}

pub(super) fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    written(stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()))
}

/// Text that is inert already.
pub(crate) fn print_line(line: &str) -> Result<()> {
    print(&format!("{line}\n"))
}

pub(crate) fn local_time(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

pub(crate) fn joined(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// One line of JSON for each item, or else the table `name` with a row for each.
pub(crate) fn print_list<T: Serialize>(
    screen: Screen,
    name: &str,
    json: bool,
    items: &[T],
    row: impl Fn(&T) -> Vec<String>,
) -> Result<()> {
    if json {
        items.iter().try_for_each(print_json)
    } else {
        print_table(screen, name, items.iter().map(row).collect())
    }
}

/// One line of JSON, which is also inert: JSON itself escapes only the lowest control characters.
pub(crate) fn print_json(value: &impl Serialize) -> Result<()> {
    let json =
        serde_json::to_string(value).map_err(|cause| Code::OutputFailed.with("cause", cause))?;
    let mut line = String::with_capacity(json.len() + 1);
    for character in json.chars() {
        if is_active(character) {
            let _ = write!(line, "\\u{:04x}", u32::from(character));
        } else {
            line.push(character);
        }
    }
    print(&(line + "\n"))
}

/// Aligned columns under the catalogue's `{name}.columns`, or its `{name}.none` for no rows.
fn print_table(screen: Screen, name: &str, mut rows: Vec<Vec<String>>) -> Result<()> {
    if rows.is_empty() {
        screen.note(&screen.text(&format!("{name}.none"), &[]));
        return Ok(());
    }
    rows.iter_mut().flatten().for_each(|cell| *cell = inert(cell).replace(['\n', '\t'], " "));
    let columns = screen.text(&format!("{name}.columns"), &[]);
    rows.insert(0, columns.split('|').map(|name| style(name).bold().to_string()).collect());
    let widths: Vec<_> = (0..rows[0].len())
        .map(|column| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0))
        .collect();
    let mut table = String::new();
    for row in &rows {
        let cells = row
            .iter()
            .zip(&widths)
            .map(|(cell, &width)| pad_str(cell, width, Alignment::Left, None));
        let _ = writeln!(table, "{}", cells.collect::<Vec<_>>().join("  ").trim_end());
    }
    print(&table)
}
