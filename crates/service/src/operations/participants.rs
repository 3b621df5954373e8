//! Who takes part in a session, who delivers its answers, and who may read it from outside.

use async_trait::async_trait;
use senota_api::{
    AddParticipant, AddReference, Caller, ConfirmDelivery, Delivery, ListDeliveries, Page,
    RemoveParticipant, RemoveReference, Session, SetDelivery, Status, page_size,
};
use senota_events::{Body, Code, Error, Participant, Result};

use crate::access::{Standing, may_talk_to, only_operator_sets};
use crate::{Perform, Service};

const MOST_PARTICIPANTS: usize = 1000;

#[async_trait]
impl Perform for AddParticipant {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Session> {
        let (visit, session) = service.enter(caller, &self.id, Standing::Owner).await?;
        let unknown = |_| Code::ParticipantUnknown.with("participant", &self.participant);
        let participant = match self.participant.parse()? {
            Participant::Persona(name) => {
                let name = service.store.persona(name.as_str()).await.map_err(unknown)?.name;
                may_talk_to(caller, &name).map(|()| Participant::Persona(name))?
            }
            Participant::Client(id) => {
                Participant::Client(service.store.token(id.as_str()).await?.id)
            }
            Participant::Master => Participant::Master,
        };
        let shares_references = participant.persona().is_none() && !session.references.is_empty();
        only_operator_sets(
            caller,
            &[
                ("Adding master", participant == Participant::Master),
                ("Adding a client to a session with references", shares_references),
            ],
        )?;
        let is_new = !session.participants.contains(&participant);
        if is_new && session.participants.len() >= MOST_PARTICIPANTS {
            let limit = format!("{MOST_PARTICIPANTS} participants");
            return Err(Code::RequestTooLarge.with("what", "The session").with("limit", limit));
        }
        visit.record(caller, is_new.then_some(Body::ParticipantAdded { participant })).await
    }
}

#[async_trait]
impl Perform for RemoveParticipant {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Session> {
        let named: Participant = self.participant.parse()?;
        let needed = if named == caller.id { Standing::Participant } else { Standing::Owner };
        let (mut visit, session) = service.enter(caller, &self.id, needed).await?;
        let participant = present(&session, &named)?;
        if let Some(name) = participant.persona() {
            may_talk_to(caller, name)?;
            if service.store.last_speaker(&session.id).await?.as_ref() == Some(name) {
                // Its turn could not go on without it.
                visit.check_idle(&session)?;
                if session.status == Status::AwaitingApproval {
                    visit.cancel_waiting_turn().await?;
                }
            }
        }
        service.store.cancel_schedules_of(&participant, &session.id).await?;
        let session = visit.record(caller, [Body::ParticipantRemoved { participant }]).await;
        service.access_changed.send_replace(());
        session
    }
}

#[async_trait]
impl Perform for SetDelivery {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Session> {
        let (visit, session) = service.enter(caller, &self.id, Standing::Owner).await?;
        let holder: Option<Participant> = self.holder.map(|named| named.parse()).transpose()?;
        if let Some(persona @ Participant::Persona(_)) = &holder {
            return Err(Code::DeliveryNeedsClient.with("participant", persona));
        }
        only_operator_sets(
            caller,
            &[("Handing delivery to master", holder == Some(Participant::Master))],
        )?;
        let holder = holder.map(|holder| present(&session, &holder)).transpose()?;
        let differs = holder != session.delivery;
        visit.record(caller, differs.then_some(Body::DeliveryChanged { holder })).await
    }
}

fn present(session: &Session, named: &Participant) -> Result<Participant> {
    let is_meant = |participant: &&Participant| match (participant, named) {
        (Participant::Persona(name), Participant::Persona(other)) => name.matches(other.as_str()),
        _ => *participant == named,
    };
    let absent = || -> Error {
        Code::ParticipantAbsent.with("participant", named).with("session", &session.id)
    };
    session.participants.iter().find(is_meant).cloned().ok_or_else(absent)
}

#[async_trait]
impl Perform for ListDeliveries {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Page<Delivery>> {
        let session = service.narrowed_to(caller, self.session.as_deref()).await?;
        let (limit, cursor) = (page_size(self.limit), self.cursor.as_deref());
        service.store.deliveries(&caller.id, session.as_ref(), limit, cursor).await
    }
}

#[async_trait]
impl Perform for ConfirmDelivery {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<()> {
        let not_one =
            |_| Code::ValueInvalid.with("field", "id").with("cause", "a delivery's id is a number");
        service.store.confirm_delivery(&caller.id, self.id.parse().map_err(not_one)?).await
    }
}

#[async_trait]
impl Perform for AddReference {
    async fn perform(self, service: &Service, _: &Caller) -> Result<Session> {
        set_reference(service, &self.id, &self.target, true).await
    }
}

#[async_trait]
impl Perform for RemoveReference {
    async fn perform(self, service: &Service, _: &Caller) -> Result<Session> {
        set_reference(service, &self.id, &self.target, false).await
    }
}

async fn set_reference(service: &Service, id: &str, target: &str, is_set: bool) -> Result<Session> {
    let store = &service.store;
    let (id, target) = (store.find_session(id).await?.id, store.find_session(target).await?.id);
    store.set_reference(&id, &target, is_set).await?;
    store.session(&id).await
}
