//! The API over HTTP: REST, server-sent events and `WebSocket`s, behind one guard.
//!
//! Routes and their description are made from the operations of `senota-api`. Nothing here knows
//! what any of them does.

mod body;
mod connections;
mod fields;
mod gateway;
mod guard;
mod limits;
mod openapi;
mod refusal;
mod routes;
mod socket;
mod streams;
mod table;

use std::net::SocketAddr;
use std::sync::Arc;

use secrecy::SecretString;
use senota_config::Network;
use senota_events::{Code, Result};
use senota_service::Service;
use tokio::net::{TcpListener, TcpSocket};
use tokio_util::task::TaskTracker;

pub use openapi::describe;

use crate::guard::Guard;
use crate::limits::Limits;

const BACKLOG: u32 = 4096;

/// What every request is served with.
struct Server {
    service: Service,
    guard: Guard,
    limits: Limits,
    /// The connections, which get a moment to say goodbye when the daemon stops.
    connections: TaskTracker,
}

/// An address that has been taken. Connections wait there until it is served.
pub struct Listener {
    listener: TcpListener,
    network: Network,
}

impl Listener {
    /// Takes the address in `network`.
    pub fn bind(mut network: Network) -> Result<Self> {
        let address = network.listen;
        let mut bind = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(true)?;
            socket.bind(address)?;
            network.listen = socket.local_addr()?;
            socket.listen(BACKLOG)
        };
        let failed = |cause| Code::ListenFailed.with("address", address).with("cause", cause);
        Ok(Self { listener: bind().map_err(failed)?, network })
    }

    /// The address, with the port that the system chose if none was asked for.
    pub fn address(&self) -> SocketAddr {
        self.network.listen
    }

    /// Serves `service` until it has stopped. `on_close` is called just before the address is let go.
    pub async fn serve(
        self,
        service: Service,
        master_tokens: &[SecretString],
        on_close: impl FnOnce(),
    ) {
        let guard = Guard::new(self.network, master_tokens);
        let (limits, connections) = (Limits::default(), TaskTracker::new());
        connections::serve(
            self.listener,
            Arc::new(Server { service, guard, limits, connections }),
            on_close,
        )
        .await;
    }
}
