//! Starting, stopping and asking after the daemon.

use std::fs::{self, File};
use std::time::Duration;

use senota_api::{GetDaemon, StopDaemon};
use senota_config::Network;
use senota_events::{Code, Result};

use super::{Record, install};
use crate::app::App;
use crate::terminal::{ask_line, local_time, print_json, print_line};

const PAUSE: Duration = Duration::from_millis(2);
const LARGEST_LOG: u64 = 4 << 20;

pub(crate) async fn start_in_background(app: &App) -> Result<()> {
    // What can be found wrong here is said in full, and not through the log.
    Network::of(&app.environment)?;
    app.home.token(&app.environment)?;
    app.settings()?;
    if let Some(other) = Record::find(&app.home).await? {
        return Err(Code::DaemonRunning.with("pid", other.pid));
    }
    let failed = |cause: &dyn std::fmt::Display| Code::DaemonFailed.with("cause", cause);
    let path = app.home.data()?.join("daemon.log");
    if path.metadata().is_ok_and(|log| log.len() > LARGEST_LOG) {
        fs::rename(&path, path.with_extension("log.old")).map_err(|cause| failed(&cause))?;
    }
    let log =
        File::options().create(true).append(true).open(&path).map_err(|cause| failed(&cause))?;
    let earlier = log.metadata().map_or(0, |log| usize::try_from(log.len()).unwrap_or(0));
    let mut child = senota_sandbox::start_detached(&["daemon", "start"], log)
        .map_err(|cause| failed(&cause))?;
    loop {
        if let Some(record) =
            Record::find(&app.home).await?.filter(|record| record.pid == child.id())
        {
            let (address, pid) = (record.address.to_string(), record.pid.to_string());
            let facts = [("address", &*address), ("pid", &pid), ("log", &path.to_string_lossy())];
            app.screen.note(&app.screen.text("daemon.started", &facts));
            return Ok(());
        }
        if let Ok(Some(_)) | Err(_) = child.try_wait() {
            let log = fs::read(&path).unwrap_or_default();
            return Err(failed(
                &String::from_utf8_lossy(log.get(earlier..).unwrap_or_default()).trim(),
            ));
        }
        tokio::time::sleep(PAUSE).await;
    }
}

/// Returns once it has gone.
pub(crate) async fn stop(app: &App, now: bool) -> Result<()> {
    let screen = app.screen;
    let Some(record) = Record::find(&app.home).await? else {
        screen.note(&senota_events::Error::from(Code::DaemonNotRunning).message(screen.language));
        return Ok(());
    };
    app.notice_daemon().await?;
    let running = app.call(StopDaemon { now }).await?.running;
    app.disconnect().await;
    if running > 0 && !now {
        screen.note(&screen.text("daemon.finishing", &[("count", &running.to_string())]));
    }
    while Record::find(&app.home).await?.as_ref() == Some(&record) {
        tokio::time::sleep(PAUSE).await;
    }
    screen.note(&screen.text("daemon.stopped", &[]));
    Ok(())
}

pub(crate) async fn status(app: &App, json: bool) -> Result<()> {
    let address = Record::find(&app.home).await?.ok_or(Code::DaemonNotRunning)?.address.to_string();
    let daemon = app.call(GetDaemon {}).await?;
    if json {
        let mut status = serde_json::json!(daemon);
        status["address"] = address.into();
        return print_json(&status);
    }
    let key = if daemon.stopping { "daemon.is-stopping" } else { "daemon.is-running" };
    let facts = [
        ("state", app.screen.text(key, &[])),
        ("address", address),
        ("pid", daemon.pid.to_string()),
        ("version", daemon.version),
        ("since", local_time(daemon.started_at)),
        ("running", daemon.running.to_string()),
        ("queued", daemon.queued.to_string()),
        ("schedules", daemon.schedules.to_string()),
        ("inbox", daemon.inbox.to_string()),
    ];
    let facts: Vec<_> = facts.iter().map(|(name, value)| (*name, value.as_str())).collect();
    print_line(&app.screen.text("daemon.status", &facts))
}

/// Offers a person who has just scheduled something to start the daemon that it needs.
pub(crate) async fn offer(app: &App) -> Result<()> {
    if !app.screen.can_ask || Record::find(&app.home).await?.is_some() {
        return Ok(());
    }
    let answer = ask_line(app.screen.text("daemon.offer", &[])).await?.unwrap_or_default();
    let started = match answer.to_lowercase().as_str() {
        "s" | "start" | "y" | "yes" => {
            app.disconnect().await;
            start_in_background(app).await
        }
        "i" | "install" => {
            app.disconnect().await;
            install(app).await
        }
        _ => return Ok(()),
    };
    // What was scheduled stands either way.
    if let Err(error) = started {
        app.screen.error(&error);
    }
    Ok(())
}
