//! The line editor of the prompt loop.

use std::borrow::Cow;

use reedline::{
    FileBackedHistory, History, HistoryItem, Prompt, PromptEditMode, PromptHistorySearch, Reedline,
    Signal, SimpleMatchHighlighter,
};
use senota_events::Result;

use super::line::failure;
use super::{Screen, inert};

const MOST_REMEMBERED: usize = 1000;

pub(crate) struct Editor {
    screen: Screen,
    reedline: Reedline,
}

impl Editor {
    /// The history comes from the journal, so there is no second file to hold secrets.
    pub(crate) fn new(screen: Screen, earlier: Vec<String>) -> Result<Self> {
        let mut history = FileBackedHistory::new(MOST_REMEMBERED).map_err(failure)?;
        for message in earlier {
            history.save(HistoryItem::from_command_line(inert(&message))).map_err(failure)?;
        }
        let reedline = Reedline::create()
            .with_history(Box::new(history))
            .with_highlighter(Box::new(SimpleMatchHighlighter::default()))
            .with_ansi_colors(console::colors_enabled())
            .use_bracketed_paste(true);
        Ok(Self { screen, reedline })
    }

    /// The next message, or `None` after Ctrl-D or a second Ctrl-C on an empty line.
    pub(crate) fn read(&mut self) -> Result<Option<String>> {
        let mut is_leaving = false;
        loop {
            match self.reedline.read_line(&Chevron).map_err(failure)? {
                Signal::Success(line) => return Ok(Some(line)),
                Signal::CtrlC(line) if !line.is_empty() => is_leaving = false,
                Signal::CtrlC(_) if !is_leaving => {
                    is_leaving = true;
                    self.screen.note(&self.screen.text("loop.leave", &[]));
                }
                _ => return Ok(None),
            }
        }
    }
}

struct Chevron;

impl Prompt for Chevron {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_indicator(&self, _: PromptEditMode) -> Cow<'_, str> {
        "› ".into()
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        "  ".into()
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        format!("({}) › ", search.term).into()
    }
}
