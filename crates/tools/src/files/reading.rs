//! A prepared call that only reads one file or folder.

use async_trait::async_trait;
use senota_events::{Evidence, Preview};

use super::place::Place;
use crate::define::Preparation;
use crate::slow::{Limit, off_thread};
use crate::{Context, Failure, Output, Plan, Prepared, Report, Workspace};

/// A file up to this size is read sooner than another thread would wake.
const SMALL_FILE: u64 = 128 << 10;

/// A call's output and its report.
pub(crate) type Findings = Result<(String, Report), Failure>;

/// Prepares `work` on `path`, or on the whole workspace without one.
pub(crate) fn prepare<W>(path: Option<&str>, context: &Context, work: W) -> Preparation
where
    W: FnOnce(&Place, &Limit) -> Findings + Send + Sync + 'static,
{
    let place = Place::find(Workspace::of(context)?, path.unwrap_or("."))?;
    // Nobody is asked about an invented path. In the workspace, opening it finds that out.
    if !place.is_inside() && place.is_missing() {
        return Err(place.missing());
    }
    Ok(Box::new(Reading { plan: place.plan_to_read(), place, work }))
}

struct Reading<W> {
    plan: Plan,
    place: Place,
    work: W,
}

#[async_trait]
impl<W> Prepared for Reading<W>
where
    W: FnOnce(&Place, &Limit) -> Findings + Send + Sync + 'static,
{
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn preview(&self) -> Preview {
        Preview::Path(self.place.real.to_string_lossy().into_owned())
    }

    async fn run(
        self: Box<Self>,
        context: &Context,
        output: &mut dyn Output,
    ) -> Result<Report, Failure> {
        let metadata = self.place.real.symlink_metadata();
        let is_quick = metadata.is_ok_and(|file| file.is_file() && file.len() <= SMALL_FILE);
        let limit = Limit::start(&context.cancel);
        let path = self.place.workspace.show(&self.place.real);
        let work = move || (self.work)(&self.place, &limit);
        let (text, mut report) = if is_quick { work() } else { off_thread(work).await? }?;
        if report.evidence.is_empty() {
            report.evidence.push(Evidence::File { path, lines: None });
        }
        output.write(text.as_bytes());
        Ok(report)
    }
}
