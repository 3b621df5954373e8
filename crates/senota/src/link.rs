//! The command line's way to the service, which is the same whether or not a daemon hosts it.

use std::io;

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use senota_api::{Caller, Frame};
use senota_events::{ArtifactUri, Code, Result, SessionId};
use senota_service::{Perform, Service};
use senota_store::Store;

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

    pub(crate) async fn artifact(
        &self,
        uri: &ArtifactUri,
    ) -> Result<BoxStream<'static, Result<Vec<u8>>>> {
        let output = match self {
            Self::Daemon(remote) => return remote.artifact(uri).await,
            Self::Own(service, _, master) => service.artifact(master, uri.0.as_str()).await?,
        };
        let (mut output, uri) = (output, uri.clone());
        let chunks = std::iter::from_fn(move || {
            let mut chunk = Vec::new();
            match io::copy(&mut io::Read::take(&mut output, CHUNK), &mut chunk) {
                Ok(length) => (length > 0).then_some(Ok(chunk)),
                Err(cause) => {
                    Some(Err(Code::InputUnreadable.with("path", &uri).with("cause", cause)))
                }
            }
        });
        Ok(stream::iter(chunks).boxed())
    }
}
