//! Making and changing personas.

use async_trait::async_trait;
use jiff::Timestamp;
use senota_api::{
    Caller, CreatePersona, GetPersona, ListPersonas, OpenMainSession, Page, PairPersona, Persona,
    RemovePersona, Session, UnpairPersona, UpdatePersona,
};
use senota_events::{Code, Participant, PersonaName, Result, Setup};
use senota_store::SessionFilter;

use super::check_size;
use crate::access::may_talk_to;
use crate::{Perform, Service, tools};

const LARGEST_SYSTEM_KB: usize = 64;
const FIRST_TOOLS: [&str; 2] = ["ask_user", "schedule"];
const ALL_TOOLS: &str = "all";

#[async_trait]
impl Perform for ListPersonas {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Page<Persona>> {
        let mut personas = service.store.personas().await?;
        personas.retain(|persona| may_talk_to(caller, &persona.name).is_ok());
        Ok(Page::whole(personas).map(|persona| {
            if caller.is_operator() { persona } else { bare(persona.name, persona.created_at) }
        }))
    }
}

fn bare(name: PersonaName, created_at: Timestamp) -> Persona {
    let (tools, partners) = (Some(Vec::new()), Vec::new());
    Persona { name, system: None, model: None, tools, partners, main_session: None, created_at }
}

#[async_trait]
impl Perform for CreatePersona {
    async fn perform(self, service: &Service, _: &Caller) -> Result<Persona> {
        let Self { name, system, model, tools } = self;
        let persona = bare(name.trim().parse()?, Timestamp::now());
        let _alone = service.changing_personas.lock().await;
        match service.store.persona(&name).await {
            Ok(other) => return Err(Code::PersonaExists.with("persona", other.name)),
            Err(error) if error.code() != Code::PersonaNotFound => return Err(error),
            Err(_) => {}
        }
        let tools = tools.or_else(|| Some(FIRST_TOOLS.map(str::to_owned).into()));
        let persona = service.save(persona, UpdatePersona { name, system, model, tools }).await?;
        service.agent.folder(&service.settings(), &persona.name).create()?;
        Ok(persona)
    }
}

#[async_trait]
impl Perform for UpdatePersona {
    async fn perform(self, service: &Service, _: &Caller) -> Result<Persona> {
        let _alone = service.changing_personas.lock().await;
        service.save(service.store.persona(&self.name).await?, self).await
    }
}

impl Service {
    async fn save(&self, mut persona: Persona, change: UpdatePersona) -> Result<Persona> {
        if let Some(system) = change.system {
            check_size("system", &system, LARGEST_SYSTEM_KB)?;
            persona.system = Some(self.redacted(system.trim())).filter(|text| !text.is_empty());
        }
        if let Some(model) = change.model {
            persona.model = self.known_model_or_none(&model)?;
        }
        if let Some(names) = change.tools {
            persona.tools = self.tool_set(&names)?;
        }
        self.store.save_persona(&persona).await?;
        self.store.persona(persona.name.as_str()).await
    }

    fn tool_set(&self, names: &[String]) -> Result<Option<Vec<String>>> {
        let known: Vec<_> = tools::grantable(self).chain([ALL_TOOLS]).collect();
        let mut set = Vec::new();
        for name in names.iter().map(|name| name.trim()).filter(|name| !name.is_empty()) {
            let unknown = || Code::ToolUnknown.with("tool", name).with("known", known.join(", "));
            let tool =
                known.iter().find(|tool| tool.eq_ignore_ascii_case(name)).ok_or_else(unknown)?;
            set.push((*tool).to_owned());
        }
        set.sort();
        set.dedup();
        Ok(Some(set).filter(|set| !set.iter().any(|tool| tool == ALL_TOOLS)))
    }

    /// A persona's main session, which is started the first time that it is wanted.
    pub(crate) async fn main_session(
        &self,
        caller: &Caller,
        name: Option<&str>,
    ) -> Result<Session> {
        let _alone = self.changing_personas.lock().await;
        let mut persona = self.persona_for(caller, name).await?;
        loop {
            if let Some(id) = &persona.main_session {
                return self.store.session(id).await;
            }
            let participants =
                vec![Participant::Persona(persona.name.clone()), Participant::Master];
            let title = Some(persona.name.to_string());
            let session =
                self.start_session(Setup { participants, title, ..Setup::default() }).await?;
            self.store.offer_main_session(&persona.name, &session.id).await?;
            persona = self.store.persona(persona.name.as_str()).await?;
        }
    }
}

#[async_trait]
impl Perform for GetPersona {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Persona> {
        service.persona_for(caller, Some(&self.name)).await
    }
}

#[async_trait]
impl Perform for RemovePersona {
    async fn perform(self, service: &Service, _: &Caller) -> Result<()> {
        let _alone = service.changing_personas.lock().await;
        let name = service.store.persona(&self.name).await?.name;
        let filter = SessionFilter { persona: Some(&name), ..SessionFilter::default() };
        let is_in_use = !service.store.sessions(&filter, 1, None).await?.items.is_empty();
        if name == PersonaName::default() {
            return Err(Code::PersonaIsDefault.with("persona", name));
        }
        if is_in_use {
            return Err(Code::PersonaInUse.with("persona", name));
        }
        service.store.remove_persona(&name).await
    }
}

#[async_trait]
impl Perform for PairPersona {
    async fn perform(self, service: &Service, _: &Caller) -> Result<Persona> {
        set_partner(service, &self.name, &self.partner, true).await
    }
}

#[async_trait]
impl Perform for UnpairPersona {
    async fn perform(self, service: &Service, _: &Caller) -> Result<Persona> {
        set_partner(service, &self.name, &self.partner, false).await
    }
}

async fn set_partner(
    service: &Service,
    name: &str,
    partner: &str,
    is_paired: bool,
) -> Result<Persona> {
    let store = &service.store;
    let (name, partner) = (store.persona(name).await?.name, store.persona(partner).await?.name);
    if name == partner {
        let cause = "a persona is not paired with itself; the tool `think` does that";
        return Err(Code::ValueInvalid.with("field", "partner").with("cause", cause));
    }
    store.set_partner(&name, &partner, is_paired).await?;
    store.persona(name.as_str()).await
}

#[async_trait]
impl Perform for OpenMainSession {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Session> {
        service.main_session(caller, Some(&self.name)).await
    }
}
