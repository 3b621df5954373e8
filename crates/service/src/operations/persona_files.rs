//! A persona's files and their revisions, as its user reads, writes and reverts them.

use async_trait::async_trait;
use senota_agent::PersonaFolder;
use senota_api::{
    Caller, GetPersonaFile, ListPersonaFiles, ListRevisions, Page, RemovePersonaFile,
    RevertRevision, Revision, WritePersonaFile, page_size,
};
use senota_config::Redactor;
use senota_events::{Code, ContextFile, Error, PersonaName, REDACTED, Result};
use senota_store::{Change, Edit};
use senota_tools::unified_diff;

use crate::{Perform, Service, revert};

/// In one page, for which both sides of each are in memory.
const MOST_REVISIONS: u32 = 100;

impl Service {
    async fn folder_for(
        &self,
        caller: &Caller,
        name: &str,
    ) -> Result<(PersonaName, PersonaFolder)> {
        let name = self.persona_for(caller, Some(name)).await?.name;
        let folder = self.agent.folder(&self.settings(), &name);
        Ok((name, folder))
    }
}

#[async_trait]
impl Perform for ListPersonaFiles {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Page<ContextFile>> {
        let (_, folder) = service.folder_for(caller, &self.name).await?;
        let file = |(path, text): (String, Result<String>)| {
            Ok(ContextFile { path, text: service.redacted(&text?) })
        };
        folder.read_all()?.into_iter().map(file).collect::<Result<_>>().map(Page::whole)
    }
}

#[async_trait]
impl Perform for GetPersonaFile {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<ContextFile> {
        let (name, folder) = service.folder_for(caller, &self.name).await?;
        let text = folder.read(&self.file)?.ok_or_else(|| missing(&name, &self.file))?;
        Ok(ContextFile { path: self.file, text: service.redacted(&text) })
    }
}

#[async_trait]
impl Perform for WritePersonaFile {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<ContextFile> {
        let (_, folder) = service.folder_for(caller, &self.name).await?;
        let revise = |before: Option<&str>| {
            if self.text.contains(REDACTED) && !before.is_some_and(|text| text.contains(REDACTED)) {
                let cause = format!("{REDACTED} would take the place of a secret");
                return Err(Code::ValueInvalid.with("field", "text").with("cause", cause));
            }
            Ok(Some(self.text.clone()))
        };
        folder.revise(&self.file, &by(caller), revise).await?;
        Ok(ContextFile { text: service.redacted(&self.text), path: self.file })
    }
}

#[async_trait]
impl Perform for RemovePersonaFile {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<()> {
        let (name, folder) = service.folder_for(caller, &self.name).await?;
        let remove =
            |before: Option<&str>| before.map(|_| None).ok_or_else(|| missing(&name, &self.file));
        folder.revise(&self.file, &by(caller), remove).await
    }
}

#[async_trait]
impl Perform for ListRevisions {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Page<Revision>> {
        let (name, folder) = service.folder_for(caller, &self.name).await?;
        folder.record_found_changes().await?;
        let (file, cursor) = (self.file.as_deref(), self.cursor.as_deref());
        let limit = page_size(self.limit).min(MOST_REVISIONS);
        let changes = service.store.revisions(&name, file, limit, cursor).await?;
        let redactor = service.settings().redactor("");
        Ok(changes.map(|change| revision(change, &redactor)))
    }
}

#[async_trait]
impl Perform for RevertRevision {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Revision> {
        let (name, folder) = service.folder_for(caller, &self.name).await?;
        let unknown =
            || Code::RevisionNotFound.with("persona", &name).with("revision", &self.revision);
        let id: i64 = self.revision.trim().parse().map_err(|_| unknown())?;
        let just_after = id.saturating_add(1).to_string();
        let mut found = service.store.revisions(&name, None, 1, Some(&just_after)).await?.items;
        let Change { file, before, after, .. } =
            found.pop().filter(|change| change.id == id).ok_or_else(unknown)?;

        let undo = |now: Option<&str>| {
            let superseded = || Code::RevisionSuperseded.with("file", &file).with("revision", id);
            match (after.as_deref(), now) {
                (after, now) if after == now => Ok(before.clone()),
                (Some(after), Some(now)) => {
                    let before = before.as_deref().unwrap_or_default();
                    revert::without_change(before, after, now).map(Some).ok_or_else(superseded)
                }
                _ => Err(superseded()),
            }
        };
        folder.revise(&file, &by(caller), undo).await?;
        let newest = service.store.revisions(&name, Some(&file), 1, None).await?.items.pop();
        Ok(revision(newest.ok_or_else(unknown)?, &service.settings().redactor("")))
    }
}

fn by(caller: &Caller) -> Edit {
    Edit { author: Some(caller.id.clone()), session: None }
}

fn missing(persona: &PersonaName, file: &str) -> Error {
    Code::PersonaFileNotFound.with("persona", persona).with("file", file)
}

fn revision(change: Change, redactor: &Redactor) -> Revision {
    let Change { id, file, edit: Edit { author, session }, at, before, after } = change;
    // Whether a note ends in a line break is of no interest, and would show its last line as changed.
    let lines = |text: &str| text.lines().flat_map(|line| [line, "\n"]).collect::<String>();
    let (before, after) = (before.as_deref().map(lines), lines(&after.unwrap_or_default()));
    let diff = unified_diff(&file, before.as_deref().map(str::as_bytes), after.as_bytes());
    Revision { id, file, author, session, at, diff: redactor.text(&diff) }
}
