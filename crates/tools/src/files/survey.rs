//! A search through a folder that keeps count of what it found and of what it passed over.

use std::fmt::{Display, Write};
use std::io;
use std::path::PathBuf;

use super::place::Place;
use super::walk::{Entry, Step, walk};
use crate::slow::Limit;
use crate::wording::list;
use crate::{Failure, Report};

/// The most rows in a list. Counting goes on beyond them.
pub(crate) const MOST_ROWS: usize = 5000;
const MOST_NAMED: usize = 5;

/// One row for each thing found, up to [`MOST_ROWS`].
#[derive(Default)]
pub(crate) struct Rows {
    pub(crate) text: String,
    offered: usize,
}

impl Rows {
    pub(crate) fn push(&mut self, row: impl Display) {
        self.offered += 1;
        if self.offered <= MOST_ROWS {
            let _ = writeln!(self.text, "{row}");
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.offered == 0
    }
}

/// What a search found, and where it did not look.
#[derive(Default)]
pub(crate) struct Survey {
    pub(crate) rows: Rows,
    pub(crate) unreadable: Vec<String>,
    pub(crate) stopped: bool,
    ignored: Vec<String>,
}

impl Survey {
    /// Visits all that is below `start`, except what is ignored. `is_wanted` picks the entries.
    pub(crate) fn of(
        start: &Place,
        limit: &Limit,
        is_wanted: impl Fn(&Entry) -> bool,
        mut visit: impl FnMut(&Entry, &mut Self),
    ) -> Result<Self, Failure> {
        let workspace = &start.workspace;
        let mut survey = Self::default();
        let closed = walk(workspace, &start.real, &mut |entry| {
            if limit.is_reached() {
                survey.stopped = true;
                return Step::Stop;
            }
            let is_wanted = is_wanted(entry);
            if entry.is_ignored() {
                let matters = !entry.is_git() && (is_wanted || entry.is_folder());
                if matters && survey.ignored.len() < MOST_ROWS {
                    survey.ignored.push(entry.show(workspace));
                }
                return Step::Skip;
            }
            if is_wanted {
                visit(entry, &mut survey);
            }
            Step::Enter
        });
        survey.add_closed(start, closed)?;
        Ok(survey)
    }

    /// Takes in how a walk from `start` ended.
    pub(crate) fn add_closed(
        &mut self,
        start: &Place,
        closed: io::Result<Vec<PathBuf>>,
    ) -> Result<(), Failure> {
        let closed = closed.map_err(|error| start.folder_failure(&error))?;
        self.unreadable.extend(closed.iter().map(|folder| start.workspace.show(folder) + "/"));
        Ok(())
    }

    /// Whether every row is listed, and nothing but what is ignored was passed over.
    pub(crate) fn is_complete(&self) -> bool {
        !self.stopped && self.unreadable.is_empty() && self.rows.offered <= MOST_ROWS
    }

    /// The call's output, and its report with all that is missing from that output.
    pub(crate) fn finish(self, mut report: Report, limit: &Limit) -> (String, Report) {
        if self.rows.offered > MOST_ROWS {
            report.add_note(&format!(
                "Only the first {MOST_ROWS} are listed. Use a narrower pattern or path."
            ));
        }
        if self.rows.is_empty() && !self.ignored.is_empty() {
            report.add_note(&format!(
                "Ignored files were not searched: {}. To search one, give it as path.",
                list(&self.ignored, MOST_NAMED)
            ));
        }
        if !self.unreadable.is_empty() {
            report.add_note(&format!("Could not read {}.", list(&self.unreadable, MOST_NAMED)));
        }
        if self.stopped {
            limit.mark_stopped(&mut report);
        }
        (self.rows.text, report)
    }
}
