//! How commands find the daemon: a file in the data folder, which it keeps locked while it lives.
//!
//! Only the lock counts. The token is never sent to whatever has taken a dead daemon's port.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::unix::fs::OpenOptionsExt;
use std::time::Duration;

use senota_config::Home;
use senota_events::{Code, Error, Result};
use serde::{Deserialize, Serialize};

const PAUSE: Duration = Duration::from_millis(2);
/// For a daemon that is just starting or just ending.
const TRIES_TO_FIND: u32 = 5000;
/// Whoever looks for a daemon holds the lock for a moment.
const TRIES_TO_CLAIM: u32 = 25;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub pid: u32,
    pub address: SocketAddr,
    /// A master token for this run alone, so that commands need not know `SENOTA_TOKEN`.
    pub token: String,
}

/// The right to be the daemon of a data folder.
pub(crate) struct Claim(File, Home);

impl Record {
    /// The running daemon's, if there is one.
    pub(crate) async fn find(home: &Home) -> Result<Option<Self>> {
        for _ in 0..TRIES_TO_FIND {
            let Some(file) = locked(home)? else { return Ok(None) };
            if let Ok(record) = serde_json::from_reader(io::BufReader::new(file)) {
                return Ok(Some(record));
            }
            tokio::time::sleep(PAUSE).await;
        }
        Err(Code::DaemonUnreachable
            .with("pid", "?")
            .with("cause", "it has not said where it listens"))
    }
}

/// The file, if a daemon holds it.
fn locked(home: &Home) -> Result<Option<File>> {
    let file = match File::open(home.daemon_record()) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        opened => opened.map_err(|cause| failure(home, &cause))?,
    };
    Ok(matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)).then_some(file))
}

impl Claim {
    pub(crate) async fn take(home: &Home) -> Result<Self> {
        home.data()?;
        let file = File::options().create(true).append(true).mode(0o600).open(home.daemon_record());
        let claim = Self(file.map_err(|cause| failure(home, &cause))?, home.clone());
        loop {
            for _ in 0..TRIES_TO_CLAIM {
                match claim.0.try_lock() {
                    Ok(()) => return claim.withdraw().map(|()| claim),
                    Err(TryLockError::WouldBlock) => tokio::time::sleep(PAUSE).await,
                    Err(TryLockError::Error(cause)) => return Err(failure(home, &cause)),
                }
            }
            if let Some(other) = Record::find(home).await? {
                return Err(Code::DaemonRunning.with("pid", other.pid));
            }
        }
    }

    /// Says where this process listens.
    pub(crate) fn announce(&self, mut address: SocketAddr, token: String) -> Result<()> {
        match address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
            _ => {}
        }
        let record =
            serde_json::json!(Record { pid: std::process::id(), address, token }).to_string();
        (&self.0).write_all(record.as_bytes()).map_err(|cause| failure(&self.1, &cause))
    }

    /// Has commands wait until it announces itself, or is gone.
    pub(crate) fn withdraw(&self) -> Result<()> {
        self.0.set_len(0).map_err(|cause| failure(&self.1, &cause))
    }
}

fn failure(home: &Home, cause: &io::Error) -> Error {
    Code::StoreFailed.with("path", home.daemon_record().display()).with("cause", cause)
}
