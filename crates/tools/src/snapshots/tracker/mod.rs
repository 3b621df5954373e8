//! Finds what a command changed, from a look at the workspace before it and one after.

mod mirror;
mod report;
mod scan;
mod tree;
#[cfg_attr(not(target_os = "linux"), path = "unwatched.rs")]
mod watch;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use senota_events::AttemptId;
use tokio_util::sync::CancellationToken;

use self::mirror::Mirror;
use self::scan::{Difference, Phase, Scan};
use self::tree::{Dirty, Survey, Tree};
use self::watch::Watch;
use super::{Effects, Snapshots};
use crate::Workspace;

/// Fewer entries than this are looked at sooner than a watch is set up and closed.
const FEWEST_WATCHED: usize = 1000;

/// What is known of one workspace's files.
#[derive(Default)]
pub(crate) struct Tracker {
    known: Mutex<Known>,
    trusts_watch: AtomicBool,
}

#[derive(Default)]
struct Known {
    tree: Tree,
    /// Absent if none could be made, and then nothing can be undone.
    mirror: Option<Mirror>,
    watch: Option<Watch>,
    /// The paths of whose changes a watch would not tell.
    unwatched: Vec<PathBuf>,
    survey: Survey,
    started: Option<SystemTime>,
}

impl Tracker {
    /// The next look takes in every file. A watch misses writes to a file that stays mapped, and
    /// through a hard link that was made outside the sandbox.
    pub(crate) fn distrust_watch(&self) {
        self.trusts_watch.store(false, Ordering::Relaxed);
    }

    /// Copies what a command could change. It blocks.
    pub(crate) fn before(
        &self,
        workspace: &Workspace,
        snapshots: &Snapshots,
        cancel: &CancellationToken,
    ) {
        let known = &mut *self.known();
        if known.mirror.as_ref().is_none_or(|mirror| mirror.is_mostly_stale(known.survey.bytes)) {
            let opened = Mirror::open(snapshots.mirror(workspace.root()), known.mirror.is_none());
            (known.mirror, known.tree) =
                opened.map_or_else(|_| Default::default(), |it| (Some(it.0), it.1));
            known.survey = Survey::of(&known.tree, workspace.root());
            self.distrust_watch();
        }
        self.look(known, workspace, Phase::Before(cancel));
        if let Some(mirror) = &mut known.mirror {
            mirror.save_if_worthwhile(&known.tree);
        }
        known.started = Some(SystemTime::now());
    }

    /// What has changed since [`Self::before`], and the folders in which that cannot be told.
    pub(crate) fn after(
        &self,
        workspace: &Workspace,
        snapshots: &Snapshots,
        call: &AttemptId,
    ) -> (Effects, Vec<String>) {
        let known = &mut *self.known();
        let differences = self.look(known, workspace, Phase::After);
        let (mirror, root) = (known.mirror.as_ref(), workspace.root());
        let started = known.started.unwrap_or(SystemTime::UNIX_EPOCH);
        let effects = report::effects(differences, mirror, root, started, snapshots, call);
        let unopened = known.survey.unopened.iter().map(|path| workspace.show(path) + "/");
        let unchecked = unopened.filter(|path| !effects.outside_undo.contains(path)).collect();
        (effects, unchecked)
    }

    fn look(&self, known: &mut Known, workspace: &Workspace, phase: Phase) -> Vec<Difference> {
        let (root, is_quiet) = (workspace.root(), !workspace.has_running_terminal());
        let is_trusted = self.trusts_watch.swap(is_quiet, Ordering::Relaxed) && is_quiet;
        let mut dirty = known.watch.as_mut().and_then(|watch| watch.drain(root));
        if dirty.is_none() {
            known.watch =
                (known.survey.entries >= FEWEST_WATCHED).then(|| Watch::new(root)).flatten();
        }
        let mut dirty = dirty.take().filter(|_| is_trusted).unwrap_or(Dirty::All);
        known.unwatched.iter().for_each(|path| dirty.add(path.strip_prefix(root).unwrap_or(path)));

        let mut scan = Scan::new(workspace, known.mirror.as_mut(), known.watch.as_mut(), phase);
        let is_whole = scan.root(&mut known.tree, &dirty);
        let Scan { differences, unwatched, .. } = scan;
        known.unwatched = unwatched;
        known.survey = Survey::of(&known.tree, root);
        if !is_whole {
            known.survey.unopened.push(root.to_owned());
            self.distrust_watch();
        }
        differences
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(|poisoned| {
            // A look that broke down left the tree half true.
            self.known.clear_poison();
            let mut known = PoisonError::into_inner(poisoned);
            *known = Known::default();
            known
        })
    }
}
