//! The terms on which a turn uses a model: its caps, and its place in the server's queue.

use std::num::NonZeroU32;
use std::sync::Arc;

use senota_calling::{Lane, Meter, Model, Priority, Terms};
use senota_config::{BUILTIN, Settings};
use senota_events::{Participant, Payer, PersonaName, Result, SessionId, TicketId};
use senota_store::OpenTicket;

use crate::Service;
use crate::service::lock;

/// What a turn shares with all that it hands over.
#[derive(Clone)]
pub(crate) struct Tab {
    turn: TicketId,
    client: Participant,
    meter: Arc<Meter>,
    priority: Priority,
}

impl Tab {
    /// For work that has no session.
    pub(crate) fn new(client: Participant) -> Self {
        let (turn, meter) = (TicketId::generate(), Arc::default());
        Self { turn, client, meter, priority: Priority::Interactive }
    }
}

impl Service {
    /// The tab of the turn that `first` began. One that goes on after a restart has used some.
    pub(crate) async fn tab(
        &self,
        session: &SessionId,
        first: &OpenTicket,
        goes_on: bool,
    ) -> Result<Tab> {
        let mut meter = Meter::default();
        if goes_on {
            meter = Meter::new(self.store.counted_in(session, &first.id).await?);
        }
        Ok(Tab {
            turn: first.id.clone(),
            client: first.author.clone(),
            meter: Arc::new(meter),
            priority: if first.is_scheduled { Priority::Background } else { Priority::Interactive },
        })
    }

    pub(crate) fn terms(
        &self,
        settings: &Settings,
        model: &Model,
        Tab { turn, client, meter, priority }: Tab,
        place: Option<(SessionId, PersonaName)>,
    ) -> Result<Terms> {
        let provider = &model.id.provider;
        let (server, capacity) = if provider == BUILTIN {
            (BUILTIN.to_owned(), Some(NonZeroU32::MIN))
        } else {
            // Two providers may be two protocols of one server.
            let endpoint = settings.endpoint(provider)?;
            (endpoint.base_url.authority().to_owned(), endpoint.max_concurrent)
        };
        let is_local = settings.is_local(&model.id);
        let lane = (is_local || capacity.is_some()).then(|| {
            let queue = Arc::clone(lock(&self.queues).entry(server).or_default());
            Lane { queue, priority, capacity }
        });
        let (session, persona) = place.unzip();
        let (caps, time_zone) = (*settings.budget(), settings.time_zone());
        let payer = Payer { turn, client, session, persona };
        Ok(Terms { payer, meter, caps, time_zone, is_local, lane })
    }
}
