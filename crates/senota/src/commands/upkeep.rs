//! `senota gc` and `senota backup`.

use std::path::PathBuf;

use jiff::Timestamp;
use senota_api::{CreateBackup, Prune};
use senota_events::Result;

use super::absolute;
use crate::app::App;
use crate::cli::Gc;
use crate::terminal::{print_json, print_line};

pub(super) async fn gc(app: &App, Gc { older_than, max_size, dry_run, json }: Gc) -> Result<()> {
    let pruned = app.call(Prune { older_than, max_size, dry_run }).await?;
    if json {
        return print_json(&pruned);
    }
    let (outputs, snapshots) = (pruned.outputs.to_string(), pruned.snapshots.to_string());
    let counts = [
        ("outputs", &*outputs),
        ("snapshots", &snapshots),
        ("megabytes", &megabytes(pruned.bytes)),
    ];
    print_line(&app.screen.text(if dry_run { "gc.would" } else { "gc.done" }, &counts))
}

pub(super) async fn back_up(app: &App, folder: Option<PathBuf>, json: bool) -> Result<()> {
    // Not in the current folder, which is likely a workspace: a model could read the keys there.
    let name = format!("senota-backup-{}", Timestamp::now().strftime("%Y%m%dT%H%M%SZ"));
    let folder = folder.unwrap_or_else(|| app.home.root().with_file_name(name));
    let backup = app.call(CreateBackup { path: absolute(&folder)? }).await?;
    if json {
        return print_json(&backup);
    }
    print_line(
        &app.screen
            .text("backed-up", &[("path", &backup.path), ("megabytes", &megabytes(backup.bytes))]),
    )
}

fn megabytes(bytes: u64) -> String {
    let tenths = bytes.div_ceil(100_000);
    format!("{}.{}", tenths / 10, tenths % 10)
}
