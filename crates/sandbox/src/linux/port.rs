//! Publishes a terminal's port on the host's loopback. Connections only ever lead in.

use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use super::hatch::Hatch;
use crate::{Confinement, Network, Tier};

/// To one port. More wait in the kernel's queue.
const MOST_CONNECTIONS: usize = 32;
/// To all ports, since each takes two of the 1,024 descriptors that a process often has.
static CONNECTIONS: Semaphore = Semaphore::const_new(128);
/// For what a server sent just before it ended.
const LAST_WORDS: Duration = Duration::from_secs(1);
const AFTER_A_FAILED_ACCEPT: Duration = Duration::from_millis(100);

/// Where the host will reach `port`, and what carries connections there if anything must.
/// The error names cause and remedy.
pub(super) async fn publish(
    port: u16,
    confinement: Confinement,
    hatch: &Arc<Hatch>,
) -> Result<(SocketAddr, Option<Relay>), String> {
    let listen = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    match (confinement.network, confinement.tier) {
        (Network::Full, _) => Err("with the network, a program listens on this machine's own \
            addresses. Leave out either the port or that access"
            .into()),
        (Network::None, _) => Err("this system allows the sandbox no loopback. Leave out the \
            port, ask for the network, and have the program listen on 127.0.0.1"
            .into()),
        (Network::Loopback, Tier::Namespaces) => {
            let listener = match listen(port).await {
                Err(error) if error.kind() == io::ErrorKind::AddrInUse => listen(0).await,
                listener => listener,
            };
            let listener = listener.map_err(|error| error.to_string())?;
            let address = listener.local_addr().map_err(|error| error.to_string())?;
            let (hatch, connections) = (Arc::clone(hatch), JoinSet::new());
            Ok((address, Some(Relay { listener, port, hatch, connections })))
        }
        // The command listens on the host's loopback itself, and the supervisor keeps it there.
        (Network::Loopback, _) => match listen(port).await {
            Ok(_is_free) => Ok(((Ipv4Addr::LOCALHOST, port).into(), None)),
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => {
                Err(format!("{port} is taken on this machine. Choose another"))
            }
            Err(error) => Err(error.to_string()),
        },
    }
}

/// Carries connections from the host's loopback to the sandbox's. Dropping it closes them all.
pub(super) struct Relay {
    listener: TcpListener,
    port: u16,
    hatch: Arc<Hatch>,
    connections: JoinSet<io::Result<()>>,
}

impl Relay {
    pub(super) async fn serve(&mut self) -> Infallible {
        loop {
            let has_room = self.connections.len() < MOST_CONNECTIONS;
            tokio::select! {
                Some(_) = self.connections.join_next() => {}
                accepted = self.listener.accept(), if has_room => match accepted {
                    Ok((outer, _)) => {
                        self.connections.spawn(carry(outer, Arc::clone(&self.hatch), self.port));
                    }
                    Err(_) => tokio::time::sleep(AFTER_A_FAILED_ACCEPT).await,
                },
            }
        }
    }

    pub(super) async fn close(self) {
        let Self { listener, mut connections, .. } = self;
        drop(listener);
        let all_done = async { while connections.join_next().await.is_some() {} };
        let _ = tokio::time::timeout(LAST_WORDS, all_done).await;
    }
}

async fn carry(mut outer: TcpStream, hatch: Arc<Hatch>, port: u16) -> io::Result<()> {
    let _place = CONNECTIONS.try_acquire().map_err(io::Error::other)?;
    // A server on "localhost" listens at either address.
    let mut inner = match connect(&hatch, Ipv4Addr::LOCALHOST.into(), port).await {
        Ok(inner) => inner,
        Err(_) => connect(&hatch, Ipv6Addr::LOCALHOST.into(), port).await?,
    };
    outer.set_nodelay(true)?;
    inner.set_nodelay(true)?;
    tokio::io::copy_bidirectional(&mut outer, &mut inner).await.map(drop)
}

async fn connect(hatch: &Hatch, ip: IpAddr, port: u16) -> io::Result<TcpStream> {
    hatch.inner_socket(ip.is_ipv6()).await?.connect((ip, port).into()).await
}
