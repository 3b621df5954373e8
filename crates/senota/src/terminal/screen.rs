//! What kind of streams Senota was given, and messages to the person behind them.

use std::io::{self, IsTerminal, Write};

use console::{Style, style};
use senota_config::Environment;
use senota_events::{Error, Language};

use super::inert;

#[derive(Clone, Copy)]
pub(crate) struct Screen {
    pub language: Language,
    pub stdout_is_terminal: bool,
    pub stderr_is_terminal: bool,
    /// Whether a person is there to answer.
    pub can_ask: bool,
}

impl Screen {
    pub(crate) fn new(environment: &Environment) -> Self {
        let (stdout, stderr) = (io::stdout().is_terminal(), io::stderr().is_terminal());
        console::set_colors_enabled(stdout && !environment.wants_plain_text());
        console::set_colors_enabled_stderr(stderr && !environment.wants_plain_text());
        Self {
            language: environment.language(),
            stdout_is_terminal: stdout,
            stderr_is_terminal: stderr,
            can_ask: stderr && io::stdin().is_terminal(),
        }
    }

    /// A message from the catalogue, safe to show whatever its variables hold.
    pub(crate) fn text(self, key: &str, variables: &[(&str, &str)]) -> String {
        inert(&self.language.text(key, variables))
    }

    /// Writes a line to stderr. If that fails, there is nowhere left to say so.
    #[expect(clippy::unused_self, reason = "all output goes through a screen")]
    pub(crate) fn say(self, line: &str) {
        let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
    }

    /// A line that may be read much later, so it has the time.
    pub(crate) fn log(self, line: &str) {
        self.say(&format!("{:.0} {line}", jiff::Timestamp::now()));
    }

    pub(crate) fn note(self, line: &str) {
        self.say(&style(line).for_stderr().dim().to_string());
    }

    pub(crate) fn error(self, error: &Error) {
        self.say(&self.explain("label.error", &Style::new().for_stderr().red(), error));
    }

    pub(crate) fn warning(self, error: &Error) {
        self.say(&self.explain("label.warning", &Style::new().for_stderr().yellow(), error));
    }

    /// `error[code]: message`, then the hint.
    pub(crate) fn explain(self, label: &str, colour: &Style, error: &Error) -> String {
        let heading = format!("{}[{}]", self.text(label, &[]), error.code().as_str());
        format!(
            "{}: {}\n  {}: {}",
            colour.clone().bold().apply_to(heading),
            inert(&error.message(self.language)),
            colour.clone().cyan().apply_to(self.text("label.hint", &[])),
            inert(&error.hint(self.language)).replace('\n', "\n  "),
        )
    }
}
