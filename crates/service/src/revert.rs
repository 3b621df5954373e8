//! Undoing one change to a text that has been changed again since.

use senota_tools::line_changes;
use similar::DiffTag;

/// `now` without the change from `before` to `after`. `None` if its lines have changed since.
///
/// Unlike a three-way merge, it takes no offence at changes to neighbouring lines: notes grow a
/// line at a time, and any one of those lines must be able to go.
pub(crate) fn without_change(before: &str, after: &str, now: &str) -> Option<String> {
    let newline = if now.ends_with('\n') { "\n" } else { "" };
    let [before, after, now] =
        [before, after, now].map(|text| text.strip_suffix('\n').unwrap_or(text));
    let lines = |text| str::split(text, '\n').collect::<Vec<_>>();
    let (old_lines, mut kept) = (lines(before), lines(now));

    let mut place_now = vec![None; lines(after).len()];
    for step in line_changes(after.as_bytes(), now.as_bytes()) {
        if let (DiffTag::Equal, then, now) = step.as_tag_tuple() {
            then.zip(now).for_each(|(then, now)| place_now[then] = Some(now));
        }
    }
    for step in line_changes(before.as_bytes(), after.as_bytes()).iter().rev() {
        let (tag, removed, added) = step.as_tag_tuple();
        if tag == DiffTag::Equal {
            continue;
        }
        // An empty text has no line, where splitting it gives one.
        let places: Vec<_> =
            if after.is_empty() { Vec::new() } else { place_now[added.clone()].to_vec() };
        let places: Vec<usize> = places.into_iter().collect::<Option<_>>()?;
        let behind_neighbour =
            || place_now[..added.start].iter().flatten().last().map_or(0, |at| at + 1);
        let start = places.first().copied().unwrap_or_else(behind_neighbour);
        for place in places.into_iter().rev() {
            kept.remove(place);
        }
        let restored = if before.is_empty() { &[][..] } else { &old_lines[removed] };
        kept.splice(start..start, restored.iter().copied());
    }
    Some(if kept.is_empty() { String::new() } else { kept.join("\n") + newline })
}

#[cfg(test)]
mod tests {
    use super::without_change;

    #[test]
    fn only_the_one_change_is_undone() {
        for (before, after, now, expected) in [
            ("a", "a\nb", "a\nb\nc", Some("a\nc")),
            ("a\n", "a\nb\n", "z\na\nb\nc\n", Some("z\na\nc\n")),
            ("", "a", "a\nb", Some("b")),
            ("a\nb\nc", "a\nc", "z\na\nc\nd", Some("z\na\nb\nc\nd")),
            ("a\nb\nc", "A\nb\nC", "A\nb\nx\nC", Some("a\nb\nx\nc")),
            ("a", "", "b", Some("a\nb")),
            ("a", "a\nb", "a\nB", None),
        ] {
            assert_eq!(
                without_change(before, after, now).as_deref(),
                expected,
                "{before:?} {after:?}"
            );
        }
    }
}
