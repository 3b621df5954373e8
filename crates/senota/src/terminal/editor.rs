//! The line editor of the prompt loop.

use std::borrow::Cow;
use std::io;
use std::sync::{Arc, Mutex, PoisonError, mpsc};

use reedline::{
    ExternalOutput, FileBackedHistory, History, HistoryItem, Prompt, PromptEditMode,
    PromptHistorySearch, Reedline, Signal, SimpleMatchHighlighter,
};
use senota_events::Result;

use super::line::failure;
use super::{Screen, inert};

const MOST_REMEMBERED: usize = 1000;

pub(crate) struct Editor {
    screen: Screen,
    reedline: Arc<Mutex<Reedline>>,
}

/// Prints above the prompt while a message is being typed.
pub(crate) struct Interjector(mpsc::Sender<String>);

struct Interjections(mpsc::Receiver<String>);

impl Interjector {
    /// `line` must be inert.
    pub(crate) fn say(&self, line: String) {
        let _ = self.0.send(line);
    }
}

impl ExternalOutput for Interjections {
    fn drain(&mut self) -> io::Result<Vec<String>> {
        let lines = |text: String| text.lines().map(str::to_owned).collect::<Vec<_>>();
        Ok(self.0.try_iter().flat_map(lines).collect())
    }
}

impl Editor {
    /// The history comes from the journal, so there is no second file to hold secrets.
    pub(crate) fn new(screen: Screen, earlier: Vec<String>) -> Result<(Self, Interjector)> {
        let mut history = FileBackedHistory::new(MOST_REMEMBERED).map_err(failure)?;
        for message in earlier {
            history.save(HistoryItem::from_command_line(inert(&message))).map_err(failure)?;
        }
        let (sender, receiver) = mpsc::channel();
        let reedline = Reedline::create()
            .with_external_printer(Interjections(receiver))
            .with_history(Box::new(history))
            .with_highlighter(Box::new(SimpleMatchHighlighter::default()))
            .with_ansi_colors(console::colors_enabled())
            .use_bracketed_paste(true);
        Ok((Self { screen, reedline: Arc::new(Mutex::new(reedline)) }, Interjector(sender)))
    }

    /// The next message, or `None` after Ctrl-D or a second Ctrl-C on an empty line.
    pub(crate) async fn read(&self) -> Result<Option<String>> {
        let (screen, reedline) = (self.screen, Arc::clone(&self.reedline));
        let read =
            move || read(screen, &mut reedline.lock().unwrap_or_else(PoisonError::into_inner));
        tokio::task::spawn_blocking(read).await.map_err(failure)?
    }
}

fn read(screen: Screen, reedline: &mut Reedline) -> Result<Option<String>> {
    let mut is_leaving = false;
    loop {
        match reedline.read_line(&Chevron).map_err(failure)? {
            Signal::Success(line) => return Ok(Some(line)),
            Signal::CtrlC(line) if !line.is_empty() => is_leaving = false,
            Signal::CtrlC(_) if !is_leaving => {
                is_leaving = true;
                screen.note(&screen.text("loop.leave", &[]));
            }
            _ => return Ok(None),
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
