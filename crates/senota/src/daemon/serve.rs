//! Being the daemon.

use rustix::process::{Resource, getrlimit, setrlimit};
use senota_config::Network;
use senota_events::{Code, Result};
use senota_server::Listener;
use senota_service::{Role, Service};
use tokio::signal::unix::{SignalKind, signal};

use super::record::Claim;
use crate::app::App;

/// Each open session and each stream takes a descriptor, and the usual limit is 1,024.
const OPEN_FILES: u64 = 65_536;

pub(crate) async fn serve(app: &App) -> Result<()> {
    let (network, token) = (Network::of(&app.environment)?, app.home.token(&app.environment)?);
    app.settings()?;
    let signals = signals()?;
    let claim = Claim::take(&app.home).await?;
    let listener = Listener::bind(network)?;
    raise_open_files();
    // It must not keep a project's folder from being removed or unmounted.
    let _ = std::env::set_current_dir("/");

    let (service, store) = app.host(Role::Daemon).await?;
    let for_commands = senota_config::random_token();
    claim.announce(listener.address(), for_commands.clone())?;
    let tokens = [token, for_commands.into()];
    let (screen, address) = (app.screen, listener.address().to_string());
    screen.log(&screen.text("daemon.listening", &[("address", &address)]));
    tokio::select! {
        () = listener.serve(service.clone(), &tokens, || drop(claim.withdraw())) => {}
        () = obey(signals, &service) => {}
    }
    drop(service);
    store.close().await?;
    screen.log(&screen.text("daemon.stopped", &[]));
    Ok(())
}

type Signals = [tokio::signal::unix::Signal; 2];

fn signals() -> Result<Signals> {
    let listen = |kind| signal(kind).map_err(|cause| Code::DaemonFailed.with("cause", cause));
    Ok([listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?])
}

/// The first signal lets turns finish, and the second interrupts them.
async fn obey([mut terminate, mut interrupt]: Signals, service: &Service) {
    loop {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        service.begin_to_stop(service.is_stopping());
    }
}

/// With a lower limit it only serves fewer at once.
fn raise_open_files() {
    let mut limit = getrlimit(Resource::Nofile);
    if limit.current.is_some_and(|current| current < OPEN_FILES) {
        limit.current = Some(limit.maximum.unwrap_or(OPEN_FILES).min(OPEN_FILES));
        let _ = setrlimit(Resource::Nofile, limit);
    }
}
