//! Listing, retrying and dismissing what needs a person.

use async_trait::async_trait;
use senota_api::{
    Caller, DismissInboxItem, Firing, GetInboxItem, InboxItem, ListInbox, Matter, Page, ResumeTurn,
    RetryInboxItem, SendMessage, Status, Ticket, TurnOptions, page_size,
};
use senota_events::{Body, Code, Preview, Result, TicketId};

use crate::access::{Standing, confined_to};
use crate::addressing::check_present;
use crate::work::Loan;
use crate::{Perform, Service, firing, visibility};

#[async_trait]
impl Perform for ListInbox {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Page<InboxItem>> {
        let session = service.narrowed_to(caller, self.session.as_deref()).await?;
        service.recover_dead_turns().await?;
        let (limit, cursor) = (page_size(self.limit), self.cursor.as_deref());
        let page =
            service.store.inbox(confined_to(caller), session.as_ref(), limit, cursor).await?;
        Ok(page.map(|item| visible(caller, item)))
    }
}

#[async_trait]
impl Perform for GetInboxItem {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<InboxItem> {
        Ok(visible(caller, service.store.inbox_item(confined_to(caller), &self.id).await?))
    }
}

fn visible(caller: &Caller, mut item: InboxItem) -> InboxItem {
    if let Matter::ScheduleFailed { firing, .. } = &mut item.matter {
        visibility::firing(caller, firing);
    }
    item
}

#[async_trait]
impl Perform for RetryInboxItem {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Ticket> {
        let Self { id, mut options, wait } = self;
        service.check_options(caller, &mut options)?;
        let item = service.store.inbox_item(confined_to(caller), &id).await?;
        let id = item.session.to_string();
        // The host never repeats a call. It asks the model, which can check what was done.
        let text = match &item.matter {
            Matter::Question { .. } => return Err(item.wrong_verb()),
            Matter::Approval { .. } => {
                return ResumeTurn { id, options: Some(options), wait }
                    .perform(service, caller)
                    .await;
            }
            Matter::ScheduleFailed { firing, .. } | Matter::ScheduleMissed { firing, .. } => {
                let ticket = service.fire_again(caller, &item, firing, options).await?;
                return service.ticket_for(caller, &item.session, &ticket, wait).await;
            }
            Matter::LapsedApproval { request } => {
                let (Preview::Command(what) | Preview::Diff(what) | Preview::Path(what)) =
                    &request.preview;
                format!(
                    "Your call of {} was dropped before I could approve it. Make it again:\n{what}",
                    request.tool
                )
            }
            Matter::UnknownOutcome { call, .. } => format!(
                "Check what your interrupted call of {} did, and run it again if it did not finish:\n{}",
                call.tool, call.arguments
            ),
        };
        let idempotency_key = Some(format!("inbox-{}", item.id));
        let message = SendMessage {
            id,
            text,
            to: item.persona.map(String::from),
            idempotency_key,
            options,
            ..SendMessage::default()
        };
        let ticket = service.call(caller, message).await?.id;
        service.store.close_inbox_item(item.id).await?;
        service.ticket_for(caller, &item.session, &ticket, wait).await
    }
}

#[async_trait]
impl Perform for DismissInboxItem {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<()> {
        let item = service.store.inbox_item(confined_to(caller), &self.id).await?;
        let Matter::Approval { request } = item.matter else {
            return service.store.close_inbox_item(item.id).await;
        };
        let mut visit = service.visit(&item.session).await?;
        match service.store.waiting_approval(&item.session).await?.map(|event| event.body) {
            Some(Body::ApprovalRequested(waiting)) if waiting.call == request.call => {
                visit.cancel_waiting_turn().await
            }
            _ => Err(Code::InboxItemNotFound.with("item", item.id)),
        }
    }
}

impl Service {
    /// The calls of a process that died have an unknown outcome only once that is recorded.
    async fn recover_dead_turns(&self) -> Result<()> {
        for id in self.store.unsettled_sessions().await? {
            let recover = async {
                if self.store.session(&id).await?.status == Status::Interrupted {
                    let mut visit = self.visit(&id).await?;
                    let mut session = visit.session().await?;
                    visit.recover(&mut session).await?;
                }
                Ok(())
            };
            self.report_failure(recover.await);
        }
        Ok(())
    }

    async fn fire_again(
        &self,
        caller: &Caller,
        item: &InboxItem,
        failed: &Firing,
        options: TurnOptions,
    ) -> Result<TicketId> {
        let (mut visit, session) =
            self.enter(caller, item.session.as_str(), Standing::Owner).await?;
        // Another client may have retried it while this one waited to enter.
        self.store.inbox_item(None, &item.id.to_string()).await?;
        firing::check_has_persona(&session)?;
        let schedule = self.store.schedule(failed.schedule.as_str()).await?;
        schedule.to.iter().try_for_each(|persona| check_present(&session, persona))?;
        visit.check_turn(caller, &session, schedule.to.as_ref(), &options).await?;
        let run = firing::run(&schedule, &caller.id, failed.last_due_at, true, &options);
        self.store.fire_again(&schedule, &run, item.id).await?;
        visit.take_up(&run.ticket, Loan::of(options));
        Ok(run.ticket.id)
    }
}
