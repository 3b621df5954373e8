//! Turns the differences that a command made into its snapshot and its diff.

use std::collections::HashSet;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use senota_events::AttemptId;

use super::mirror::Mirror;
use super::scan::{Difference, Side};
use crate::snapshots::record::Writer;
use crate::snapshots::{Effects, Snapshots, State};
use crate::text::diff;
use crate::workspace::shown;

/// Of a whole diff, and of each file in it.
const DIFF_BYTES: usize = 1 << 20;
const DIFF_TIME: Duration = Duration::from_millis(500);
/// How far a file system's clock may lag.
const TICK: Duration = Duration::from_millis(15);
const UNKEPT: Side = Side { state: State::Unkept { is_folder: false }, copy: None, inode: 0 };

pub(super) fn effects(
    mut differences: Vec<Difference>,
    mirror: Option<&Mirror>,
    root: &Path,
    started: SystemTime,
    snapshots: &Snapshots,
    call: &AttemptId,
) -> Effects {
    if differences.is_empty() {
        return Effects::default();
    }
    differences.sort_unstable_by(|one, other| one.path.cmp(&other.path));
    spare_arrivals(&mut differences, started);
    let diff = mirror.map(|mirror| diff(&differences, mirror, root)).unwrap_or_default();
    let is_recorded =
        mirror.is_some_and(|it| record(&mut differences, it, snapshots, call).is_ok());
    let moves = differences.iter().map(|it| (it.path.as_path(), it.before.state, it.after.state));
    let effects = Effects { diff, ..Effects::of_files(root, &moves.collect::<Vec<_>>()) };
    if is_recorded {
        return effects;
    }
    let outside_undo = effects.changes.iter().map(|change| change.path.clone()).collect();
    Effects { undoable: false, outside_undo, ..effects }
}

/// A file that was moved here from outside undo has no other copy, so undo must not remove it.
fn spare_arrivals(differences: &mut [Difference], started: SystemTime) {
    let copied = differences.iter().filter(|it| it.before.copy.is_some());
    let copied: HashSet<u64> = copied.map(|it| it.before.inode).collect();
    let is_old = |path: &Path| {
        let file = path.symlink_metadata().ok().filter(|file| file.nlink() == 1);
        file.and_then(|file| file.created().ok()).is_some_and(|born| born + TICK < started)
    };
    for it in differences {
        let has_come = it.after.copy.is_some()
            && !copied.contains(&it.after.inode)
            && it.after.inode != it.before.inode;
        if has_come && is_old(&it.path) {
            it.after = UNKEPT;
        }
    }
}

fn record(
    differences: &mut [Difference],
    mirror: &Mirror,
    snapshots: &Snapshots,
    call: &AttemptId,
) -> io::Result<()> {
    let mut writer = Writer::new(snapshots)?;
    for it in differences {
        let old = it.before.copy.map_or(Ok(Vec::new()), |copy| mirror.read(copy));
        let old = old.inspect_err(|_| it.before = UNKEPT).unwrap_or_default();
        writer.add(&it.path, it.before.state, it.after.state, &old)?;
    }
    Ok(writer.finish()?.persist(snapshots.finished(call)).map(drop)?)
}

fn diff(differences: &[Difference], mirror: &Mirror, root: &Path) -> String {
    let (mut text, deadline) = (String::new(), Instant::now() + DIFF_TIME);
    let content = |side: Side| match side.copy {
        Some(copy) if copy.is_private || copy.extent.length > DIFF_BYTES => None,
        Some(copy) => mirror.read(copy).ok().map(Some),
        None => side.state.is_kept().then_some(None),
    };
    for (index, Difference { path, before, after }) in differences.iter().enumerate() {
        if text.len() > DIFF_BYTES || Instant::now() > deadline {
            return format!("{text}{} more changes are not shown\n", differences.len() - index);
        }
        let name = shown(root, path);
        let part = match (content(*before), content(*after)) {
            (Some(old), Some(new)) if old == new => String::new(),
            (Some(old), Some(new)) => diff::of_stored(&name, old.as_deref(), new.as_deref()),
            _ => format!("{name} differs, and is too large or private to show\n"),
        };
        text += &part;
    }
    text
}
