//! The spinner or progress bar that shows what a turn is waiting for.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use senota_events::{Progress, Stage};

use super::Screen;

const TICK: Duration = Duration::from_millis(100);
const SPINNER: &str = "{spinner:.cyan} {elapsed:.dim} {wide_msg:.dim}";
const BAR: &str = "{spinner:.cyan} {msg} {bar:24.cyan/dim} {percent:>3}%";
const DOWNLOAD: &str =
    "{spinner:.cyan} {msg} {bar:24.cyan/dim} {decimal_bytes}/{decimal_total_bytes} {eta:.dim}";

pub(super) struct Activity {
    screen: Screen,
    bar: Option<ProgressBar>,
    /// The stage on show, and how many tenths of it were last reported to a log.
    stage: Option<(Stage, u64)>,
}

impl Activity {
    pub(super) fn new(screen: Screen) -> Self {
        Self { screen, bar: None, stage: None }
    }

    pub(super) fn spin(&mut self, message: impl FnOnce() -> String) {
        if self.screen.stderr_is_terminal {
            self.start(SPINNER, message());
        }
    }

    pub(super) fn progress(&mut self, Progress { stage, done, total }: Progress) {
        let label = |screen: Screen| screen.text(&format!("stage.{}", <&str>::from(stage)), &[]);
        let tenths = total.and_then(|total| (done * 10).checked_div(total)).unwrap_or(0);
        if !self.screen.stderr_is_terminal {
            // A log hears of the stages that happen once and take minutes.
            let is_slow = matches!(stage, Stage::Downloading | Stage::Quantising);
            if is_slow && self.stage != Some((stage, tenths)) {
                self.screen.note(&format!("{} {}%", label(self.screen), tenths * 10));
            }
        } else if self.stage.is_none_or(|(shown, _)| shown != stage) {
            self.start(
                if stage == Stage::Downloading { DOWNLOAD } else { BAR },
                label(self.screen),
            );
        }
        self.stage = Some((stage, tenths));
        if let (Some(bar), Some(total)) = (&self.bar, total) {
            bar.set_length(total);
            bar.set_position(done);
        }
    }

    /// Clears the line. Anything else is printed only after this.
    pub(super) fn stop(&mut self) {
        self.stage = None;
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
    }

    fn start(&mut self, template: &str, message: String) {
        self.stop();
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let bar =
            ProgressBar::no_length().with_style(style.progress_chars("━╸─")).with_message(message);
        bar.enable_steady_tick(TICK);
        self.bar = Some(bar);
    }
}

impl Drop for Activity {
    fn drop(&mut self) {
        self.stop();
    }
}
