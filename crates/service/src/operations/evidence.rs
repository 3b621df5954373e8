//! Reading artifacts, and checking, importing, pruning and copying what is stored.

use std::cmp::Reverse;
use std::io::Read;
use std::time::SystemTime;

use async_trait::async_trait;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use senota_api::{
    ARTIFACT, Artifact, Backup, Caller, CreateBackup, DescribeArtifact, ImportSession, Prune,
    Pruned, Session, Verification, VerifyStore,
};
use senota_events::{ArtifactUri, Code, Result, Setup};
use senota_store::Bundle;

use super::{absolute, off_thread};
use crate::{Perform, Service, authorise, when};

const USUAL_AGE: &str = "30 days";

impl Service {
    /// The full output of a call.
    pub async fn artifact(&self, caller: &Caller, id: &str) -> Result<Box<dyn Read + Send>> {
        authorise(caller, &ARTIFACT)?;
        Ok(self.store.open_artifact(&address(id)?, None).await?.content)
    }
}

fn address(id: &str) -> Result<ArtifactUri> {
    id.parse().map_err(|_| Code::ArtifactNotFound.with("uri", id))
}

#[async_trait]
impl Perform for DescribeArtifact {
    async fn perform(self, service: &Service, _: &Caller) -> Result<Artifact> {
        service.store.describe_artifact(&address(&self.id)?, None).await
    }
}

#[async_trait]
impl Perform for VerifyStore {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Verification> {
        let session = service.narrowed_to(caller, self.session.as_deref()).await?;
        service.store.verify(session.as_ref()).await
    }
}

#[async_trait]
impl Perform for ImportSession {
    async fn perform(self, service: &Service, _: &Caller) -> Result<Session> {
        let path = absolute("path", &self.path)?;
        let workspace = self.workspace.map(|folder| service.lendable(&folder)).transpose()?;
        let bundle = off_thread(move || Bundle::open(&path)).await??;
        let id = bundle.session().clone();
        if service.store.session(&id).await.is_ok() {
            return Err(Code::SessionExists.with("session", id));
        }
        service.store.import(bundle, Setup { workspace, ..Setup::default() }).await?;
        service.store.session(&id).await
    }
}

#[async_trait]
impl Perform for Prune {
    async fn perform(self, service: &Service, _: &Caller) -> Result<Pruned> {
        let age = self.older_than.as_deref().or(self.max_size.is_none().then_some(USUAL_AGE));
        let by_age = age.map(ago).transpose()?;
        let room = self.max_size.as_deref().map(size).transpose()?.unwrap_or(u64::MAX);

        let snapshots = service.agent.snapshots().clone();
        let outputs = service.store.kept_contents().await?;
        let outputs =
            outputs.into_iter().filter_map(|(at, bytes)| Some((at.try_into().ok()?, bytes, true)));
        let mut all: Vec<_> = snapshots
            .kept()
            .into_iter()
            .map(|(at, bytes)| (at, bytes, false))
            .chain(outputs)
            .collect();
        all.sort_unstable_by_key(|(at, ..)| Reverse(*at));
        let mut total = 0_u64;
        let by_size = all.iter().find_map(|(at, bytes, _)| {
            total = total.saturating_add(*bytes);
            (total > room).then_some(*at)
        });
        let time = by_age.max(by_size).unwrap_or(SystemTime::UNIX_EPOCH);

        let mut pruned = Pruned::default();
        for (_, bytes, is_output) in all.into_iter().filter(|(at, ..)| *at <= time) {
            *(if is_output { &mut pruned.outputs } else { &mut pruned.snapshots }) += 1;
            pruned.bytes += bytes;
        }
        if !self.dry_run {
            // These go first, since that needs no room on the disk.
            let removed = off_thread(move || snapshots.prune(time)).await?;
            removed.map_err(|cause| service.store.failure(cause))?;
            service.store.prune(time.try_into().unwrap_or_default()).await?;
        }
        Ok(pruned)
    }
}

fn ago(age: &str) -> Result<SystemTime> {
    let now = Timestamp::now();
    let is_ambiguous =
        age.split(|it: char| !it.is_alphabetic()).any(|unit| unit.eq_ignore_ascii_case("m"));
    let then = when::span(age)
        .filter(|_| !is_ambiguous)
        .and_then(|span| now.to_zoned_datetime(TimeZone::UTC).checked_sub(span).ok());
    let cause = "it must be a length of time, such as 30d, 2 weeks, 6mo or 5min";
    let then = then.map(|then| then.timestamp()).filter(|then| *then <= now);
    then.and_then(|then| then.try_into().ok())
        .ok_or_else(|| Code::ValueInvalid.with("field", "older_than").with("cause", cause))
}

fn size(text: &str) -> Result<u64> {
    let cause = "it must be a size with its unit, such as 500MB or 2 GiB";
    // A bare 500 more likely means megabytes than that nearly everything should go.
    let size = parse_size::parse_size(text.trim()).ok();
    let size = size.filter(|size| *size == 0 || text.contains(char::is_alphabetic));
    size.ok_or_else(|| Code::ValueInvalid.with("field", "max_size").with("cause", cause))
}

#[async_trait]
impl Perform for CreateBackup {
    async fn perform(self, service: &Service, _: &Caller) -> Result<Backup> {
        let (settings, target) = (service.settings(), absolute("path", &self.path)?);
        let bytes = service.store.back_up(settings.home().root(), &target).await?;
        Ok(Backup { path: self.path, bytes })
    }
}
