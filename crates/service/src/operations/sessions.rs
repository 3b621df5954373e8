//! Sessions: starting, finding, reading, archiving and erasing them.

use std::path::Path;

use async_trait::async_trait;
use senota_api::{
    ArchiveSession, Caller, CreateSession, EraseSession, GetSession, Hit, ListEvents,
    ListRecentMessages, ListSessions, Page, RestoreSession, SearchSessions, Session, Status,
    UpdateSession, page_size,
};
use senota_events::{Body, Code, Event, Participant, Result, Setup};
use senota_store::SessionFilter;

use super::{absolute, check_size, label};
use crate::access::{Standing, confined_to, only_operator_sets};
use crate::room::Visit;
use crate::service::lock;
use crate::{Perform, Service, visibility};

const LONGEST_TITLE: usize = 200;
const LARGEST_QUERY_KB: usize = 20;

impl Service {
    /// The real path of a folder that may be a session's workspace.
    pub(super) fn lendable(&self, folder: &str) -> Result<String> {
        senota_agent::check_workspace(&self.settings(), &absolute("workspace", folder)?)
    }

    fn title(&self, title: Option<&str>) -> Result<Option<String>> {
        title.map(|title| Ok(self.redacted(&label("title", title, LONGEST_TITLE)?))).transpose()
    }
}

#[async_trait]
impl Perform for ListSessions {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Page<Session>> {
        // Narrowing by it would tell what is withheld.
        let names_folder = self.workspace.as_ref().is_some_and(|folder| !folder.is_empty());
        only_operator_sets(caller, &[("workspace", names_folder)])?;
        let persona = match &self.persona {
            Some(name) => Some(service.store.persona(name).await?.name),
            None => None,
        };
        let filter = SessionFilter {
            archived: self.archived == Some(true),
            workspace: self.workspace.as_deref(),
            persona: persona.as_ref(),
            creator: (self.mine == Some(true)).then_some(&caller.id),
            member: confined_to(caller),
        };
        let page = service.store.sessions(&filter, page_size(self.limit), self.cursor.as_deref());
        Ok(page.await?.map(|session| visibility::session(caller, session)))
    }
}

#[async_trait]
impl Perform for CreateSession {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Session> {
        let Self { persona, workspace, title, model, mode } = self;
        let (lends, chooses) = (workspace.is_some(), model.is_some());
        only_operator_sets(
            caller,
            &[("workspace", lends), ("model", chooses), ("mode", mode.is_some())],
        )?;
        let persona = service.persona_for(caller, persona.as_deref()).await?.name;
        let setup = Setup {
            workspace: workspace.map(|folder| service.lendable(&folder)).transpose()?,
            creator: caller.id.clone(),
            participants: vec![Participant::Persona(persona), caller.id.clone()],
            title: service.title(title.as_deref())?,
            model: model.map(|name| service.known_model(&name)).transpose()?,
            mode,
            parent: None,
        };
        service.start_session(setup).await
    }
}

#[async_trait]
impl Perform for GetSession {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Session> {
        let session = service.session_for(caller, &self.id, Standing::Reader).await?;
        Ok(visibility::session(caller, session))
    }
}

#[async_trait]
impl Perform for UpdateSession {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Session> {
        let Self { id, title, model, mode } = self;
        only_operator_sets(caller, &[("model", model.is_some()), ("mode", mode.is_some())])?;
        let title = service.title(title.as_deref())?;
        let model = model.map(|name| service.known_model_or_none(&name)).transpose()?;
        let (visit, session) = service.enter(caller, &id, Standing::Owner).await?;
        let title = title.filter(|title| session.title.as_ref() != Some(title));
        let model = model.filter(|model| *model != session.model).map(Option::unwrap_or_default);
        let mode = mode.filter(|mode| session.mode != Some(*mode));
        let differs = title.is_some() || model.is_some() || mode.is_some();
        visit.record(caller, differs.then_some(Body::SessionChanged { title, model, mode })).await
    }
}

#[async_trait]
impl Perform for ArchiveSession {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Session> {
        let (mut visit, session) = service.enter(caller, &self.id, Standing::Owner).await?;
        visit.archive(&session, false).await?;
        Ok(visibility::session(caller, visit.session().await?))
    }
}

impl Visit {
    /// A turn that waits for an approval is cancelled, since nobody would be asked any more.
    pub(crate) async fn archive(&mut self, session: &Session, idle: bool) -> Result<()> {
        self.check_idle(session)?;
        if session.status == Status::AwaitingApproval {
            self.cancel_waiting_turn().await?;
        }
        // Its terminals end with that.
        self.state.open = None;
        self.journal
            .append(session.archived_at.is_none().then_some(Body::SessionArchived { idle }))
            .await
    }
}

#[async_trait]
impl Perform for RestoreSession {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Session> {
        let (visit, session) = service.enter(caller, &self.id, Standing::Owner).await?;
        visit.record(caller, session.archived_at.map(|_| Body::SessionRestored)).await
    }
}

#[async_trait]
impl Perform for EraseSession {
    async fn perform(self, service: &Service, _: &Caller) -> Result<()> {
        let id = service.store.find_session(&self.id).await?.id;
        if !self.confirm.trim().eq_ignore_ascii_case(id.as_str()) {
            return Err(Code::EraseUnconfirmed.with("session", id));
        }
        let mut visits = vec![service.visit(&id).await?];
        for descendant in service.store.descendants(&id).await? {
            visits.push(service.visit(&descendant).await?);
        }
        let (mut ids, mut workspaces) = (Vec::new(), Vec::new());
        for visit in &mut visits {
            let mut session = visit.session().await?;
            // Recovery takes in the output that a dead call left on disk. A journal that is too
            // damaged for that must still be erasable.
            let _ = visit.recover(&mut session).await;
            if visit.state.running.is_some() {
                return Err(Code::SessionRunning.with("session", session.id));
            }
            ids.push(session.id);
            workspaces.extend(session.workspace);
        }
        let (unused, snapshots) = (service.store.erase(&ids).await?, service.agent.snapshots());
        let forgotten =
            workspaces.iter().try_for_each(|root| snapshots.forget_mirror(Path::new(root)));
        let forgotten = snapshots.forget(&unused).and(forgotten);
        for visit in &mut visits {
            lock(&service.waiting_turns).remove(&visit.room.id);
            visit.state.open = None;
            visit.room.wake.notify_one();
            visit.room.feed.settled.send_replace(());
        }
        service.access_changed.send_replace(());
        forgotten.map_err(|cause| service.store.failure(cause))
    }
}

#[async_trait]
impl Perform for ListEvents {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Page<Event>> {
        let id = service.session_for(caller, &self.id, Standing::Reader).await?.id;
        let page = service.store.events_after(&id, self.after.unwrap_or(0), page_size(self.limit));
        Ok(page.await?.map(|event| visibility::event(caller, event)))
    }
}

#[async_trait]
impl Perform for SearchSessions {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Page<Hit>> {
        check_size("query", &self.query, LARGEST_QUERY_KB)?;
        let session = service.narrowed_to(caller, self.session.as_deref()).await?;
        let (limit, cursor) = (page_size(self.limit), self.cursor.as_deref());
        service
            .store
            .search(&self.query, confined_to(caller), session.as_ref(), limit, cursor)
            .await
    }
}

#[async_trait]
impl Perform for ListRecentMessages {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Page<String>> {
        service.store.recent_messages(&caller.id, page_size(self.limit)).await.map(Page::whole)
    }
}
