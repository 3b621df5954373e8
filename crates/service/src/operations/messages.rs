//! Sending a message.

use async_trait::async_trait;
use senota_api::{Caller, GetTicket, MESSAGE_LIMIT_MB, SendMessage, Ticket, WhenBusy};
use senota_events::{Body, Code, Image, Result, Said};
use senota_store::TicketKind;
use sha2::{Digest, Sha256};

use super::label;
use crate::access::{Standing, owns};
use crate::addressing::{addressee, speaker};
use crate::work::{Loan, Task, Work};
use crate::{Perform, Service, visibility};

const MOST_ATTACHMENTS: usize = 10_000;
const LONGEST_KEY: usize = 255;

#[async_trait]
impl Perform for SendMessage {
    async fn perform(mut self, service: &Service, caller: &Caller) -> Result<Ticket> {
        service.check_options(caller, &mut self.options)?;
        check_content(&self)?;
        let images = Image::checked(&self.images)?;
        let key =
            self.idempotency_key.as_deref().map(|key| label("idempotency_key", key, LONGEST_KEY));
        let key = key.transpose()?.map(|key| (key, digest(&self)));
        let (mut visit, session) = service.enter(caller, &self.id, Standing::Participant).await?;
        if let Some((key, digest)) = &key
            && let Some((ticket, first)) =
                service.store.ticket_by_key(&session.id, &caller.id, key).await?
        {
            if first != *digest {
                return Err(Code::KeyReused.into());
            }
            if !service.is_stopping() && session.queued > 0 {
                visit.kick();
            }
            return visit.leave_with(caller, &ticket, self.wait).await;
        }

        let Self { text, mut attachments, to, when_busy, options, wait, .. } = self;
        let to = addressee(&session, to.as_deref(), &text)?;
        let redactor = visit.check_turn(caller, &session, to.as_ref(), &options).await?;
        for file in &mut attachments {
            (file.path, file.text) = (redactor.text(&file.path), redactor.text(&file.text));
        }
        let said = Said {
            text: redactor.text(&text),
            attachments,
            images,
            author: caller.id.clone(),
            speaker: speaker(caller, &session),
            to,
            untrusted: !caller.is_operator(),
            ..Said::default()
        };
        let mut ticket =
            Work::new(Task::Message(said.into()), &options).ticket(&session.id, &caller.id);
        (ticket.key, ticket.may_overtake) = (key, owns(caller, &session));
        if when_busy == WhenBusy::Steer {
            ticket.kind = TicketKind::Steering;
        }
        if !session.participants.contains(&caller.id) {
            visit
                .journal
                .append([Body::ParticipantAdded { participant: caller.id.clone() }])
                .await?;
        }
        visit.accept(&session, &ticket, Loan::of(options)).await?;
        visit.leave_with(caller, &ticket.id, wait).await
    }
}

fn check_content(message: &SendMessage) -> Result<()> {
    if message.text.trim().is_empty() {
        return Err(Code::ValueInvalid
            .with("field", "text")
            .with("cause", "there is nothing in it"));
    }
    if message.attachments.len() > MOST_ATTACHMENTS {
        return Err(Code::RequestTooLarge
            .with("what", "attachments")
            .with("limit", MOST_ATTACHMENTS));
    }
    let files = message.attachments.iter().map(|file| file.path.len() + file.text.len());
    if message.text.len() + files.sum::<usize>() > MESSAGE_LIMIT_MB << 20 {
        return Err(Code::MessageTooLarge.with("limit", MESSAGE_LIMIT_MB));
    }
    Ok(())
}

fn digest(message: &SendMessage) -> String {
    let content =
        serde_json::to_vec(&(&message.text, &message.attachments, &message.images, &message.to));
    hex::encode(Sha256::digest(content.expect("a message is plain data")))
}

#[async_trait]
impl Perform for GetTicket {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Ticket> {
        let id = service.session_for(caller, &self.id, Standing::Participant).await?.id;
        Ok(visibility::ticket(caller, service.store.ticket(&id, &self.ticket).await?))
    }
}
