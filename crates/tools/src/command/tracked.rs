//! Finds out what a command did to the workspace.

use std::sync::Arc;

use senota_events::ChangeKind;
use senota_sandbox::Access;

use crate::slow::off_thread;
use crate::wording::list;
use crate::{Context, Effects, Failure, Workspace};

/// For the model, of each kind.
const MOST_NAMED: usize = 10;

/// What a command that could write did.
#[derive(Default)]
pub(crate) struct Changes {
    pub(crate) effects: Effects,
    /// The folders in which a change could have been missed.
    pub(crate) unchecked: Vec<String>,
}

/// Runs `work` between two looks at the workspace.
pub(crate) async fn around<T>(
    workspace: &Arc<Workspace>,
    context: &Context,
    access: Access,
    work: impl Future<Output = T>,
) -> Result<(T, Changes), Failure> {
    let (folder, turn) = (Arc::clone(workspace), context.clone());
    off_thread(move || folder.tracker.before(&folder, &turn.snapshots, &turn.cancel)).await?;
    let done = work.await;
    if access.host {
        workspace.distrust_watch();
    }
    let (folder, turn) = (Arc::clone(workspace), context.clone());
    let after = off_thread(move || folder.tracker.after(&folder, &turn.snapshots, &turn.call));
    let (effects, unchecked) = after.await?;
    Ok((done, Changes::new(effects, unchecked, access)))
}

impl Changes {
    pub(super) fn new(mut effects: Effects, mut unchecked: Vec<String>, access: Access) -> Self {
        if !access.git && !access.host {
            // The sandbox vouches for this one.
            unchecked.retain(|path| path != ".git/");
        }
        effects
            .outside_undo
            .extend(unchecked.iter().cloned().chain(access.host.then(|| "/".into())));
        Self { effects, unchecked }
    }

    pub(crate) fn in_words(&self) -> String {
        let mut sentences = Vec::new();
        for kind in [ChangeKind::Created, ChangeKind::Modified, ChangeKind::Deleted] {
            let of_kind = self.effects.changes.iter().filter(|change| change.kind == kind);
            let paths: Vec<&str> = of_kind.map(|change| change.path.as_str()).collect();
            if !paths.is_empty() {
                sentences.push(format!("It {} {}.", <&str>::from(kind), list(&paths, MOST_NAMED)));
            }
        }
        match (sentences.is_empty(), self.unchecked.is_empty()) {
            (false, _) => sentences.join(" "),
            (true, true) => "It changed no files in the workspace.".into(),
            (true, false) => format!(
                "It changed no files in the workspace, leaving aside {} (not checked).",
                list(&self.unchecked, MOST_NAMED / 2)
            ),
        }
    }
}
