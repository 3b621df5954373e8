//! Starting a turn and following it to its end, through any approvals.

use std::num::NonZeroU32;
use std::pin::pin;

use futures_util::TryStreamExt;
use senota_api::{
    CancelTurn, DecideApproval, Frame, ListEvents, Regenerate, ResumeTurn, RetryInboxItem,
    SendMessage, Session, Signal, Status, Ticket, Verdict,
};
use senota_events::{ApprovalRequest, Body, Code, Ending, Event, Result, Said};
use tokio_util::sync::CancellationToken;

use super::{Attachments, Conversation};
use crate::daemon;
use crate::link::Frames;
use crate::terminal::{View, ask_decision, interrupt};

/// How far back to look for the calls that an earlier turn left open.
const EVENTS_RECALLED: NonZeroU32 = NonZeroU32::new(200).unwrap();

/// What starts a turn.
pub(crate) enum Input {
    Message {
        text: String,
        attachments: Attachments,
    },
    Resume,
    Decide {
        call: String,
        verdict: Verdict,
        reason: Option<String>,
    },
    Regenerate,
    /// An item of the inbox.
    Retry(String),
}

/// A turn that is being followed.
struct Following<'a, 'b> {
    conversation: &'a mut Conversation<'b>,
    session: String,
    ticket: Ticket,
    frames: Frames,
    view: View,
    cancel: CancellationToken,
    has_cancelled: bool,
    approval: Option<ApprovalRequest>,
    needs_daemon: bool,
}

impl Conversation<'_> {
    /// Returns how the turn ended, or `None` if the session has no persona to run one.
    pub(super) async fn turn(&mut self, input: Input) -> Result<Option<Ending>> {
        let (app, cancel) = (self.app, CancellationToken::new());
        let watch = interrupt::watch(&cancel)?;
        let before = self.prepare_session().await?;
        let mut view = View::new(app.screen, self.json);
        self.recall(&before, &mut view).await?;
        // Before the turn can start, so that none of its warnings is missed.
        let frames = app.link().await?.follow(&before.id, before.last_seq).await?;
        let session = before.id.to_string();
        let ticket = self.start(session.clone(), input).await?;
        if before.status == Status::Running || before.queued > 0 {
            view.show_queued();
        }
        let (approval, has_cancelled, needs_daemon) = (None, false, false);
        let mut turn = Following {
            conversation: self,
            session,
            ticket,
            frames,
            view,
            cancel,
            has_cancelled,
            approval,
            needs_daemon,
        };
        let ending = turn.run().await?;
        let Following { view, needs_daemon, frames, .. } = turn;
        drop((watch, frames));
        view.finish()?;
        if needs_daemon {
            daemon::offer(app).await?;
        }
        Ok(ending)
    }

    async fn recall(&self, session: &Session, view: &mut View) -> Result<()> {
        let is_imported = session.status == Status::New && session.last_seq > 1;
        if is_imported
            || matches!(
                session.status,
                Status::Interrupted | Status::AwaitingApproval | Status::Running
            )
        {
            let after = session.last_seq.saturating_sub(EVENTS_RECALLED.get().into());
            let ask = ListEvents {
                id: session.id.to_string(),
                after: Some(after),
                limit: Some(EVENTS_RECALLED),
            };
            let mut events = self.app.call(ask).await?.items;
            events.retain(|event| event.seq <= session.last_seq);
            view.recall(&events);
        }
        Ok(())
    }

    async fn start(&self, id: String, input: Input) -> Result<Ticket> {
        let (app, options, wait) = (self.app, self.options.clone(), false);
        match input {
            Input::Message { text, attachments: Attachments { files: attachments, images } } => {
                let (to, when_busy) = (self.choices.persona.clone(), self.when_busy);
                app.call(SendMessage {
                    id,
                    text,
                    attachments,
                    images,
                    to,
                    when_busy,
                    idempotency_key: None,
                    options,
                    wait,
                })
                .await
            }
            Input::Resume => app.call(ResumeTurn { id, options: Some(options), wait }).await,
            Input::Decide { call, verdict: decision, reason } => {
                app.call(DecideApproval {
                    id,
                    call,
                    decision,
                    reason,
                    options: Some(options),
                    wait,
                })
                .await
            }
            Input::Regenerate => app.call(Regenerate { id, options, wait }).await,
            Input::Retry(id) => app.call(RetryInboxItem { id, options, wait }).await,
        }
    }
}

impl Following<'_, '_> {
    async fn run(&mut self) -> Result<Option<Ending>> {
        loop {
            let Some(event) = self.next_event().await? else {
                self.stop().await?;
                continue;
            };
            match event.body {
                Body::ApprovalRequested(request) => self.approval = Some(request),
                // If it is the turn ahead that has stopped, this one's message waits with it.
                Body::TurnFinished(Ending::AwaitingApproval) if event.seq > self.ticket.after => {
                    if let Some(ending) = self.settle_approval().await? {
                        return Ok(Some(ending));
                    }
                }
                _ if !self.view.is_own => {}
                Body::UserMessage(Said { to: None, .. }) => return Ok(None),
                Body::TurnFinished(ending) => return Ok(Some(ending)),
                _ => {}
            }
        }
    }

    /// Shows frames up to the next event. `None` at the first Ctrl-C.
    async fn next_event(&mut self) -> Result<Option<Event>> {
        loop {
            let frame = tokio::select! {
                () = self.cancel.cancelled(), if !self.has_cancelled => return Ok(None),
                frame = self.frames.try_next() => frame?.ok_or(Code::DaemonStopping)?,
            };
            match frame {
                Frame::Event(event) => {
                    if let Body::UserMessage(Said { ticket, .. })
                    | Body::TurnStarted { ticket, .. } = &event.body
                    {
                        self.view.is_own |= ticket.as_ref() == Some(&self.ticket.id);
                    }
                    self.conversation.seen = event.seq;
                    self.view.event(&event);
                    return Ok(Some(*event));
                }
                Frame::Signal(Signal::Closed { error }) => return Err(error),
                Frame::Signal(Signal::TicketDropped { ticket, error })
                    if ticket == self.ticket.id =>
                {
                    return Err(error);
                }
                Frame::Signal(signal) => {
                    self.needs_daemon |= matches!(&signal, Signal::Warning { error } if error.code() == Code::DaemonNeeded);
                    self.view.signal(&signal);
                }
            }
        }
    }

    async fn stop(&mut self) -> Result<()> {
        self.has_cancelled = true;
        let cancel =
            CancelTurn { id: self.session.clone(), ticket: Some(self.ticket.id.to_string()) };
        match self.conversation.app.call(cancel).await {
            Err(error) if error.code() != Code::NothingToCancel => Err(error),
            _ => Ok(()),
        }
    }

    /// Asks whoever is at the terminal, unless another client is first. An ending if it stops here.
    async fn settle_approval(&mut self) -> Result<Option<Ending>> {
        let screen = self.conversation.app.screen;
        if self.has_cancelled {
            return self.stop().await.map(|()| None);
        }
        let Some(request) = self.approval.take() else { return Ok(Some(Ending::AwaitingApproval)) };
        let is_own = self.view.is_own;
        if !is_own {
            screen.note(&screen.text("activity.blocked", &[]));
        }
        self.view.show_request(&request);
        if !screen.can_ask {
            return Ok(Some(Ending::AwaitingApproval));
        }
        let mut asked = pin!(ask_decision(screen, &request));
        let answer = loop {
            let event = tokio::select! {
                answer = &mut asked => break answer.inspect_err(|error| screen.warning(error)).ok().flatten(),
                event = self.next_event() => event?,
            };
            match event.map(|event| event.body) {
                None => return self.stop().await.map(|()| None),
                Some(Body::TurnStarted { ticket: Some(ticket), .. }) => {
                    screen.note(&format!("\n{}", screen.text("approval.elsewhere", &[])));
                    if is_own {
                        self.ticket.id = ticket;
                    }
                    return Ok(None);
                }
                Some(Body::CallFinished(_)) => return Ok(is_own.then_some(Ending::Cancelled)),
                Some(_) => {}
            }
        };
        let Some((verdict, reason)) = answer else { return Ok(Some(Ending::AwaitingApproval)) };
        let decision = DecideApproval {
            id: self.session.clone(),
            call: request.call.to_string(),
            decision: verdict,
            reason,
            // Another's turn must not go on with this command's `--yes` or variables.
            options: is_own.then(|| self.conversation.options.clone()),
            wait: false,
        };
        match self.conversation.app.call(decision).await {
            Ok(ticket) if is_own => self.ticket = ticket,
            Ok(_) => {}
            Err(error) if error.code() == Code::ApprovalNotFound => {
                screen.note(&screen.text("approval.elsewhere", &[]));
            }
            Err(error) => return Err(error),
        }
        Ok(None)
    }
}
