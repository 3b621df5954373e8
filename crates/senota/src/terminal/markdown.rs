//! Styles Markdown while it streams, never going back over what is on the screen.
//!
//! Parsers want a whole block before they say anything. This holds back only a line's first few
//! characters and an open span. Tables and links stay as they were written.

use console::Style;

/// An opening mark with no partner this near is taken literally.
const LONGEST_SPAN: usize = 300;

#[derive(Default)]
pub(super) struct Markdown {
    pending: String,
    /// The style of the current line, once its start has been read.
    line: Option<Line>,
    /// The backticks that opened the code block we are in.
    fence: Option<usize>,
    /// The last character shown, which tells `a*b` from `*b*`.
    previous: char,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Line {
    Text,
    Heading,
    Code,
    Fence,
}

impl Markdown {
    /// Takes more text, which is already inert, and returns what can be shown.
    pub(super) fn push(&mut self, text: &str) -> String {
        let pending = std::mem::take(&mut self.pending) + text;
        let (mut shown, mut rest) = (String::new(), pending.as_str());
        while !rest.is_empty() {
            let Some(used) = self.advance(rest, &mut shown) else { break };
            self.previous = rest[..used].chars().next_back().unwrap_or(self.previous);
            rest = &rest[used..];
        }
        rest.clone_into(&mut self.pending);
        shown
    }

    /// Shows the rest, ends the line, and is ready for another text.
    pub(super) fn finish(&mut self) -> String {
        let is_mid_line = self.line.is_some() || !self.pending.is_empty();
        let shown = if is_mid_line { self.push("\n") } else { String::new() };
        *self = Self::default();
        shown
    }

    /// Shows the next piece of `rest` and returns its length, or `None` to wait for more.
    fn advance(&mut self, rest: &str, shown: &mut String) -> Option<usize> {
        let Some(line) = self.line else { return self.start_line(rest, shown) };
        if rest.starts_with('\n') {
            shown.push('\n');
            self.line = None;
            return Some(1);
        }
        let (style, marks): (_, &[char]) = match line {
            Line::Text => (Style::new(), &['\n', '`', '*']),
            Line::Heading => (Style::new().bold(), &['\n', '`', '*']),
            Line::Code => (Style::new().cyan(), &['\n']),
            Line::Fence => (Style::new().dim(), &['\n']),
        };
        let (style, text, used) = match rest.find(marks) {
            Some(0) => self.span(rest, style)?,
            end => (style, &rest[..end.unwrap_or(rest.len())], end.unwrap_or(rest.len())),
        };
        shown.push_str(&style.apply_to(text).to_string());
        Some(used)
    }

    fn start_line(&mut self, rest: &str, shown: &mut String) -> Option<usize> {
        let body = rest.trim_start_matches(' ');
        let indent = &rest[..rest.len() - body.len()];
        let after = body.trim_start_matches(['#', '`', '-', '*', '>']);
        if after.is_empty() && rest.len() < LONGEST_SPAN {
            return None;
        }
        let mark = &body[..body.len() - after.len()];
        let is_run_of = |character| !mark.is_empty() && mark.chars().all(|c| c == character);
        let is_fence = is_run_of('`') && mark.len() >= self.fence.unwrap_or(3);
        let (line, replacement) = match mark {
            _ if is_fence => {
                self.fence = self.fence.xor(Some(mark.len()));
                (Line::Fence, None)
            }
            _ if self.fence.is_some() => (Line::Code, None),
            _ if !after.starts_with(' ') => (Line::Text, None),
            _ if is_run_of('#') => (Line::Heading, Some("")),
            "-" | "*" => (Line::Text, Some("• ")),
            ">" => (Line::Text, Some("│ ")),
            _ => (Line::Text, None),
        };
        self.line = Some(line);
        let Some(replacement) = replacement else { return Some(0) };
        shown.push_str(indent);
        shown.push_str(replacement);
        Some(indent.len() + mark.len() + 1)
    }

    /// The style, content and length of the span that starts `rest`, or of its mark alone.
    fn span<'a>(&self, rest: &'a str, style: Style) -> Option<(Style, &'a str, usize)> {
        let is_code = rest.starts_with('`');
        let inner = rest.trim_start_matches(if is_code { '`' } else { '*' });
        let mark = &rest[..rest.len() - inner.len()];
        let first = inner.chars().next()?;
        let near = &inner[..inner.floor_char_boundary(LONGEST_SPAN)];
        let near = near.split('\n').next().unwrap_or(near);
        // Stars are also products, powers and globs, and those must not vanish.
        let can_open = is_code
            || !(self.previous.is_ascii_alphanumeric()
                || matches!(self.previous, '/' | ')')
                || first.is_whitespace()
                || matches!(first, '.' | '/'));
        let end = near.find(mark).filter(|&end| is_code || !near[..end].ends_with([' ', '/']));
        match end {
            Some(end) if can_open => {
                let style = match (is_code, mark.len()) {
                    (true, _) => style.cyan(),
                    (false, 1) => style.italic(),
                    (false, _) => style.bold(),
                };
                let content = &near[..end];
                let code = content.strip_prefix('`').and_then(|code| code.strip_suffix('`'));
                let (style, content) =
                    code.map_or((style.clone(), content), |code| (style.cyan(), code));
                Some((style, content, end + 2 * mark.len()))
            }
            None if can_open && near.len() == inner.len() => None,
            _ => Some((style, mark, mark.len())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks what a reader sees, for every size of piece.
    fn check(source: &str, expected: &str) {
        let characters: Vec<_> = source.chars().collect();
        for size in 1..=characters.len() {
            let mut markdown = Markdown::default();
            let mut shown: String = characters
                .chunks(size)
                .map(|piece| markdown.push(&String::from_iter(piece)))
                .collect();
            shown += &markdown.finish();
            assert_eq!(console::strip_ansi_codes(&shown), expected, "pieces of {size}");
        }
    }

    #[test]
    fn marks_give_way_to_styles() {
        check(
            "## 标题\n- **bold**, *it* and `a*b`\n  * **`x`**\n> said",
            "标题\n• bold, it and a*b\n  • x\n│ said\n",
        );
    }

    #[test]
    fn what_is_not_markup_is_kept() {
        for text in [
            "2 * 3 * 4\n",
            "a*b*c, 2**8\n",
            "rm *.o src/**/*.rs\n",
            "an `open tick\n",
            "#1\n---\n",
            "*args, **kwargs\n",
        ] {
            check(text, text);
        }
    }

    #[test]
    fn code_blocks_are_verbatim() {
        check(
            "````md\n# not *this*\n```\n- x\n````\n# Done",
            "````md\n# not *this*\n```\n- x\n````\nDone\n",
        );
    }

    #[test]
    fn plain_words_are_shown_at_once() {
        assert_eq!(Markdown::default().push("Hello wor"), "Hello wor");
    }
}
