//! What a session's model may read of earlier output.

use std::io::Cursor;

use async_trait::async_trait;
use senota_events::{ArtifactUri, Code, Result, SessionId};
use senota_store::{Opened, Store};
use senota_tools::{Artifacts, Stored};

use crate::compaction;

/// The artifacts of one session only, and the records of its compactions.
pub(crate) struct SessionArtifacts {
    pub store: Store,
    pub session: SessionId,
}

#[async_trait]
impl Artifacts for SessionArtifacts {
    async fn open(&self, uri: &ArtifactUri) -> Result<Stored> {
        match self.store.open_artifact(uri, Some(&self.session)).await {
            Ok(Opened { content, index }) => Ok(Stored { content: Box::new(content), index }),
            Err(error) if error.code() == Code::ArtifactNotFound => {
                let record = compaction::record(&self.store.events(&self.session).await?, uri);
                Ok(Stored { content: Box::new(Cursor::new(record.ok_or(error)?)), index: None })
            }
            Err(error) => Err(error),
        }
    }
}
