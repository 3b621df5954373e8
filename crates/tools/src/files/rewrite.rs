//! A prepared call that gives one text file new content.

use async_trait::async_trait;
use memchr::memmem;
use schemars::JsonSchema;
use senota_events::{Evidence, Preview, REDACTED};
use serde::Serialize;

use super::place::Place;
use crate::define::Preparation;
use crate::slow::off_thread;
use crate::snapshots::{Changeset, Fault};
use crate::text::diff;
use crate::text::document::{Document, line_count};
use crate::wording::count;
use crate::{Context, Effects, Failure, Output, Plan, Prepared, Report};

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
    let mut changeset = Changeset::default();
    let draft = match Draft::new(&mut changeset, &place, revise) {
        Err(failure) if place.is_inside() => return Err(failure),
        draft => draft,
    };
    Ok(Box::new(Rewrite { plan: place.plan_to_write(), place, changeset, draft }))
}

struct Rewrite {
    plan: Plan,
    place: Place,
    changeset: Changeset,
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

    async fn run(
        self: Box<Self>,
        context: &Context,
        output: &mut dyn Output,
    ) -> Result<Report, Failure> {
        let Self { place, changeset, draft, .. } = *self;
        let (draft, context) = (draft?, context.clone());
        let is_new = draft.is_new;
        let report = off_thread(move || {
            let applied =
                changeset.apply(&context.snapshots, &context.call, place.workspace.root());
            applied.map_err(|Fault { cause, .. }| place.failure("written", &cause))?;
            Ok::<_, Failure>(draft.report(&place, changeset.effects(place.workspace.root())))
        });
        let report = report.await??;
        // The diff of a new file would only repeat the call.
        if !is_new {
            output.write(report.effects.diff.as_bytes());
        }
        Ok(report)
    }
}

/// A revision that has been put in a changeset.
pub(crate) struct Draft {
    is_new: bool,
    before: Document,
    revision: Revision,
}

impl Draft {
    pub(crate) fn new(
        changeset: &mut Changeset,
        place: &Place,
        revise: impl FnOnce(&Place, Option<&[u8]>) -> Result<Revision, Failure>,
    ) -> Result<Self, Failure> {
        let (name, unwritable) = (&place.name, |error| place.failure("written", &error));
        let stored = changeset.read(&place.real).map_err(unwritable)?;
        let before = Document::decode(stored.as_deref().unwrap_or_default()).ok_or_else(|| {
            Failure(format!(
                "{name} is a binary file, not text. Call shell to change or remove it."
            ))
        })?;
        let revision = revise(place, stored.as_ref().map(|_| &before.text[..]))?;

        let brings_in = |mark: &str| {
            let marks = |text: &[u8]| memmem::find_iter(text, mark.as_bytes()).count();
            marks(&revision.text) > marks(&before.text)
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
        let is_new = stored.is_none();
        if is_new || revision.text != before.text {
            changeset
                .write(&place.real, before.encode_revised(&revision.text))
                .map_err(unwritable)?;
        }
        Ok(Self { is_new, before, revision })
    }

    fn diff(&self, place: &Place) -> String {
        let before = (!self.is_new).then_some(&self.before.text[..]);
        diff::unified(&place.workspace.show(&place.real), before, &self.revision.text)
    }

    fn report(self, place: &Place, effects: Effects) -> Report {
        let (path, lines) = (place.workspace.show(&place.real), line_count(&self.revision.text));
        let result = Rewritten { path: path.clone(), changed: !effects.changes.is_empty(), lines };
        let report = if result.changed {
            let effects = Effects { diff: self.diff(place), ..effects };
            Report { effects, ..Report::new(result, count(lines, "line"), self.revision.lead) }
        } else {
            let lead = format!("Nothing changed: {path} already has exactly this content.");
            Report::new(result, "unchanged".into(), lead)
        };
        Report { evidence: vec![Evidence::File { path, lines: None }], ..report }
    }
}
