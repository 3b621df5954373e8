//! Accepting connections, and ending them when the daemon stops.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;

use crate::{Server, routes};

/// Also how long a connection may sit idle between requests.
const HEAD_TIMEOUT: Duration = Duration::from_secs(30);
const LARGEST_HEAD: usize = 128 << 10;
/// For the last frames of the streams to leave. A client that does not read gets no longer.
const GOODBYE: Duration = Duration::from_secs(1);
/// After an error such as too many open files, which trying again at once would not mend.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub(crate) async fn serve(listener: TcpListener, server: Arc<Server>, on_close: impl FnOnce()) {
    let (router, closing) = (routes::router(&server), CancellationToken::new());
    let accept = async {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => {
                    server.connections.spawn(connection(stream, router.clone(), closing.clone()));
                }
                Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
            }
        }
    };
    // While turns finish, they can still be watched and cancelled.
    tokio::select! {
        () = server.service.stopped() => {}
        () = accept => {}
    }
    on_close();
    drop(listener);
    closing.cancel();
    server.connections.close();
    let _ = tokio::time::timeout(GOODBYE, server.connections.wait()).await;
}

/// A connection's failure concerns only its client, who knows of it.
async fn connection(stream: TcpStream, router: Router, closing: CancellationToken) {
    let _ = stream.set_nodelay(true);
    let served = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_TIMEOUT)
        .max_buf_size(LARGEST_HEAD)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router));
    let mut served = pin!(served.with_upgrades());
    if closing.run_until_cancelled(served.as_mut()).await.is_none() {
        served.as_mut().graceful_shutdown();
        let _ = served.await;
    }
}
