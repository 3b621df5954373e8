//! The command line's way to the service, which is the same whether or not a daemon hosts it.

use std::io::Read;

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use senota_api::{ARTIFACT, Caller, EXPORT, Export, Frame};
use senota_events::{ArtifactUri, Result, SessionId};
use senota_service::{Perform, Service};
use senota_store::Store;
use serde_json::json;

use crate::daemon::Record;
use crate::remote::Remote;

const CHUNK: u64 = 256 << 10;

pub(crate) enum Link {
    Daemon(Remote),
    /// Whoever can open the data folder is master.
    Own(Service, Store, Caller),
}

/// A session's frames. The last is an error or `Signal::Closed`.
pub(crate) type Frames = BoxStream<'static, Result<Frame>>;

/// The bytes of a download.
pub(crate) type Chunks = BoxStream<'static, Result<Vec<u8>>>;

impl Link {
    pub(crate) fn daemon(&self) -> Option<&Record> {
        match self {
            Self::Daemon(remote) => Some(&remote.record),
            Self::Own(..) => None,
        }
    }

    pub(crate) async fn call<O: Perform>(&self, operation: O) -> Result<O::Reply> {
        match self {
            Self::Daemon(remote) => remote.call(&operation).await,
            Self::Own(service, _, master) => service.call(master, operation).await,
        }
    }

    pub(crate) async fn follow(&self, session: &SessionId, after: u64) -> Result<Frames> {
        match self {
            Self::Daemon(remote) => remote.follow(session, after).await,
            Self::Own(service, _, master) => {
                let follower = service.follow(master, session.as_str(), after).await?;
                Ok(follower.into_stream().map(Ok).boxed())
            }
        }
    }

    pub(crate) async fn artifact(&self, uri: &ArtifactUri) -> Result<Chunks> {
        match self {
            Self::Daemon(remote) => remote.download(&ARTIFACT, json!({"id": uri.0})).await,
            Self::Own(service, store, master) => {
                Ok(chunks(service.artifact(master, uri.0.as_str()).await?, store.clone()))
            }
        }
    }

    pub(crate) async fn export(&self, request: Export) -> Result<Chunks> {
        match self {
            Self::Daemon(remote) => remote.download(&EXPORT, json!(request)).await,
            Self::Own(service, store, master) => {
                Ok(chunks(service.export(master, request).await?, store.clone()))
            }
        }
    }
}

fn chunks(mut source: Box<dyn Read + Send>, store: Store) -> Chunks {
    let chunks = std::iter::from_fn(move || {
        let mut chunk = Vec::new();
        match source.by_ref().take(CHUNK).read_to_end(&mut chunk) {
            Ok(length) => (length > 0).then_some(Ok(chunk)),
            Err(cause) => Some(Err(store.failure(cause))),
        }
    });
    stream::iter(chunks).boxed()
}
