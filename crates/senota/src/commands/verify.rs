//! `senota verify`.

use std::path::Path;

use senota_api::{Verification, VerifyStore};
use senota_events::Result;

use crate::app::App;
use crate::cli::Verify;
use crate::exit::Exit;
use crate::terminal::{Screen, joined, print_json, print_line};

pub(super) async fn store(app: &App, Verify { session, json, .. }: Verify) -> Result<Exit> {
    report(app.screen, &app.call(VerifyStore { session }).await?, json)
}

/// Needs no home, settings or data folder.
pub(crate) fn file(screen: Screen, path: &Path, arguments: &Verify) -> Result<Exit> {
    let found = senota_store::verify_file(path, arguments.key.as_deref());
    report(screen, &found, arguments.json)
}

fn report(screen: Screen, found: &Verification, json: bool) -> Result<Exit> {
    let Verification { faults, key, sessions, events, artifacts, pruned, adopted } = found;
    if json {
        print_json(found)?;
    } else if faults.is_empty() {
        let [sessions, events, artifacts, pruned] =
            [sessions, events, artifacts, pruned].map(u64::to_string);
        let counts = [
            ("sessions", &*sessions),
            ("events", &events),
            ("artifacts", &artifacts),
            ("pruned", &pruned),
        ];
        print_line(&screen.text("verify.sound", &counts))?;
        print_line(&screen.text("verify.key", &[("key", key)]))?;
        if !adopted.is_empty() {
            print_line(&screen.text("verify.adopted", &[("sessions", &joined(adopted))]))?;
        }
    } else {
        for fault in faults {
            screen.error(fault);
        }
    }
    Ok(if faults.is_empty() { Exit::Done } else { Exit::Failed })
}
