//! A prepared call that gives one text file new content.

use async_trait::async_trait;
use memchr::memmem;
use schemars::JsonSchema;
use senota_events::{ChangeKind, FileChange, Preview, REDACTED};
use serde::Serialize;

use super::place::Place;
use super::replace;
use crate::define::Preparation;
use crate::slow::off_thread;
use crate::text::diff;
use crate::text::document::{Document, line_count};
use crate::wording::count;
use crate::{Context, Failure, Output, Plan, Prepared, Report};

/// What a tool wants a file to hold.
pub(crate) struct Revision {
    /// In the form of [`Document::text`]. A new or empty file stores it as it is.
    pub(crate) text: Vec<u8>,
    /// What the model is told once that is done.
    pub(crate) lead: String,
}

/// The result of `write_file` and `edit_file`.
#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rewritten {
    path: String,
    changed: bool,
    lines: usize,
}

/// Prepares the revision that `revise` makes of the file's text, which is `None` for a new file.
pub(crate) fn prepare(
    place: Place,
    revise: impl FnOnce(&Place, Option<&[u8]>) -> Result<Revision, Failure>,
) -> Preparation {
    let draft = match Draft::new(&place, revise) {
        Err(failure) if place.is_inside() => return Err(failure),
        draft => draft,
    };
    Ok(Box::new(Rewrite { plan: place.plan_to_write(), place, draft }))
}

struct Rewrite {
    plan: Plan,
    place: Place,
    /// Even a failure tells of what a file holds, so outside the workspace it waits for approval.
    draft: Result<Draft, Failure>,
}

#[async_trait]
impl Prepared for Rewrite {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn preview(&self) -> Preview {
        match &self.draft {
            Ok(draft) => Preview::Diff(draft.diff(&self.place)),
            Err(_) => Preview::Path(self.place.real.to_string_lossy().into_owned()),
        }
    }

    async fn run(self: Box<Self>, _: &Context, output: &mut dyn Output) -> Result<Report, Failure> {
        let (place, draft) = (self.place, self.draft?);
        let (diff, report) = off_thread(move || draft.commit(&place)).await??;
        output.write(diff.as_bytes());
        Ok(report)
    }
}

struct Draft {
    /// The bytes that the revision was made from.
    stored: Option<Vec<u8>>,
    before: Document,
    revision: Revision,
}

impl Draft {
    fn new(
        place: &Place,
        revise: impl FnOnce(&Place, Option<&[u8]>) -> Result<Revision, Failure>,
    ) -> Result<Self, Failure> {
        let name = &place.name;
        let existing = replace::read(&place.real).map_err(|error| place.failure("written", &error));
        let stored = existing?.map(|file| file.bytes);
        let before = Document::decode(stored.as_deref().unwrap_or_default()).ok_or_else(|| {
            Failure(format!(
                "{name} is a binary file, not text. Call shell to change or remove it."
            ))
        })?;
        let revision = revise(place, stored.as_ref().map(|_| &before.text[..]))?;

        let brings_in = |mark: &str| {
            let has_mark = |text: &[u8]| memmem::find(text, mark.as_bytes()).is_some();
            has_mark(&revision.text) && !has_mark(&before.text)
        };
        if brings_in(REDACTED) {
            return Err(Failure(format!(
                "Nothing was written: {REDACTED} only stands for a secret that is hidden from you. \
                 Call edit_file on the other parts of {name}, and leave the secret as it is."
            )));
        }
        if brings_in("\u{fffd}") && str::from_utf8(&before.text).is_err() {
            return Err(Failure(format!(
                "Nothing was written: \u{fffd} only stands for bytes that are not UTF-8. \
                 Call edit_file on the other parts of {name}, and leave those bytes as they are."
            )));
        }
        Ok(Self { stored, before, revision })
    }

    fn diff(&self, place: &Place) -> String {
        let before = self.stored.as_ref().map(|_| &self.before.text[..]);
        diff::unified(&place.workspace.show(&place.real), before, &self.revision.text)
    }

    fn commit(self, place: &Place) -> Result<(String, Report), Failure> {
        let (stored, text) = (self.stored.as_deref(), &self.revision.text);
        let changed = stored.is_none() || *text != self.before.text;
        let written = if changed {
            replace::replace(&place.real, stored, &self.before.encode_revised(text))
        } else {
            replace::read_unchanged(&place.real, stored).map(drop)
        };
        written.map_err(|error| place.failure("written", &error))?;

        let (path, lines) = (place.workspace.show(&place.real), line_count(text));
        let result = Rewritten { path: path.clone(), changed, lines };
        if !changed {
            let lead = format!("Nothing changed: {path} already has exactly this content.");
            return Ok((String::new(), Report::new(result, "unchanged".into(), lead)));
        }
        let kind = if stored.is_some() { ChangeKind::Modified } else { ChangeKind::Created };
        // The diff of a new file would only repeat the call.
        let diff = if stored.is_some() { self.diff(place) } else { String::new() };
        let report = Report::new(result, count(lines, "line"), self.revision.lead);
        Ok((diff, Report { changes: vec![FileChange { path, kind }], ..report }))
    }
}
