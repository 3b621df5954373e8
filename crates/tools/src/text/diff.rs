//! Line diffs that take bounded time.

use std::time::Duration;

use similar::{DiffOp, TextDiff, TextDiffConfig};

/// After this the diff is still true, only longer than it need be.
const TIME_LIMIT: Duration = Duration::from_millis(500);

/// The unified diff of a file. `before` is `None` for a new one.
pub fn unified(path: &str, before: Option<&[u8]>, after: &[u8]) -> String {
    between(path, before, Some(after))
}

/// The same of a file's stored bytes, which may be no text. `after` is `None` if it is gone.
pub(crate) fn of_stored(path: &str, before: Option<&[u8]>, after: Option<&[u8]>) -> String {
    if [before, after].into_iter().flatten().any(super::document::is_binary) {
        return format!("Binary file {path} differs\n");
    }
    between(path, before, after)
}

fn between(path: &str, before: Option<&[u8]>, after: Option<&[u8]>) -> String {
    let [old_path, new_path] = [before, after].map(|side| side.map_or("/dev/null", |_| path));
    let [before, after] =
        [before, after].map(|side| String::from_utf8_lossy(side.unwrap_or_default()));
    let hunks = bounded().diff_lines(&*before, &*after).unified_diff().to_string();
    format!("--- {old_path}\n+++ {new_path}\n{hunks}")
}

/// How the LF-separated lines of `before` become those of `after`.
pub fn line_changes(before: &[u8], after: &[u8]) -> Vec<DiffOp> {
    let (before, after) = (String::from_utf8_lossy(before), String::from_utf8_lossy(after));
    let [before, after] = [&before, &after].map(|text| text.split('\n').collect::<Vec<_>>());
    bounded().diff_slices(&before, &after).ops().to_vec()
}

fn bounded() -> TextDiffConfig {
    let mut config = TextDiff::configure();
    config.timeout(TIME_LIMIT);
    config
}
