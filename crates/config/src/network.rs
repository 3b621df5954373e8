//! Where the daemon listens, and whom it answers.

use std::net::{Ipv4Addr, SocketAddr};

use senota_events::{Code, Result};

use crate::Environment;

const DEFAULT_PORT: u16 = 2349;

/// The daemon's address, and the names under which it may be reached.
#[derive(Clone, Debug)]
pub struct Network {
    /// `SENOTA_LISTEN`.
    pub listen: SocketAddr,
    /// `SENOTA_ALLOWED_HOSTS`, in lower case.
    pub hosts: Vec<String>,
    /// `SENOTA_ALLOWED_ORIGINS`, in lower case.
    pub origins: Vec<String>,
}

impl Network {
    /// Reads it from the environment. An address off loopback needs `SENOTA_ALLOW_INSECURE_HTTP`.
    pub fn of(environment: &Environment) -> Result<Self> {
        let listen = match environment.listen() {
            None => SocketAddr::from((Ipv4Addr::LOCALHOST, DEFAULT_PORT)),
            Some(text) => parse(&text).ok_or_else(|| Code::ListenInvalid.with("address", text))?,
        };
        if !listen.ip().is_loopback() && !environment.allows_insecure_http() {
            return Err(Code::ListenInsecure.with("address", listen));
        }
        Ok(Self {
            listen,
            hosts: environment.allowed_hosts(),
            origins: environment.allowed_origins(),
        })
    }
}

/// Also takes a port alone, `localhost`, and the address as a browser shows it.
fn parse(text: &str) -> Option<SocketAddr> {
    let text = text.trim().to_ascii_lowercase().replace("localhost", "127.0.0.1");
    let text = text.trim_start_matches("http://").trim_end_matches('/');
    let on_loopback = |port| SocketAddr::from((Ipv4Addr::LOCALHOST, port));
    (text.parse().ok())
        .or_else(|| text.parse().ok().map(on_loopback))
        .or_else(|| text.parse().ok().map(|ip| SocketAddr::new(ip, DEFAULT_PORT)))
}
