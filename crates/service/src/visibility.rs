//! What a normal token sees: what was said, and nothing of tools, prompts, paths or providers.

use senota_api::{Caller, Firing, FiringOutcome, Session, Ticket};
use senota_events::{Account, Body, Code, Ending, Error, Event, Reply, Setup, Usage};

pub(crate) fn event(caller: &Caller, event: Event) -> Event {
    if caller.is_operator() {
        return event;
    }
    let bare = |setup| Setup { workspace: None, model: None, ..setup };
    // Every case is named, so that a new kind of event is shown only once someone has decided so.
    let body = match event.body {
        Body::SessionStarted(setup) => Body::SessionStarted(bare(setup)),
        Body::SessionImported(setup) => Body::SessionImported(bare(setup)),
        Body::SessionForked { from, setup } => Body::SessionForked { from, setup: bare(setup) },
        Body::SessionChanged { title, mode, .. } => {
            Body::SessionChanged { title, model: None, mode }
        }
        Body::TurnStarted { persona, mode, ticket, .. } => {
            Body::TurnStarted { persona, model: String::new(), mode, ticket }
        }
        Body::ModelReplied(Reply { attempt, prose, cut_off, .. }) => Body::ModelReplied(Reply {
            attempt,
            prose,
            cut_off,
            calls: Vec::new(),
            history: String::new(),
            reasoning: String::new(),
            opaque: None,
            usage: Usage::default(),
        }),
        Body::TurnAccounted(facts) => Body::TurnAccounted(account(caller, facts)),
        Body::TurnFinished(ended) => Body::TurnFinished(ending(caller, ended)),
        said @ (Body::UserMessage(_)
        | Body::AnswerDiscarded
        | Body::SessionArchived { .. }
        | Body::SessionRestored
        | Body::SignerChanged { .. }
        | Body::ParticipantAdded { .. }
        | Body::ParticipantRemoved { .. }
        | Body::DeliveryChanged { .. }) => said,
        Body::PromptSet { .. }
        | Body::ContextChanged { .. }
        | Body::PersonaFilesChanged { .. }
        | Body::ModelRequested { .. }
        | Body::ModelFailed { .. }
        | Body::ArgumentsFilled(_)
        | Body::ModelNotified { .. }
        | Body::ApprovalRequested(_)
        | Body::ApprovalDecided { .. }
        | Body::CallStarted { .. }
        | Body::CallFinished(_)
        | Body::Compacted(_)
        | Body::WorkspaceReverted(_)
        | Body::Withheld => Body::Withheld,
    };
    Event { body, ..event }
}

pub(crate) fn session(caller: &Caller, session: Session) -> Session {
    if caller.is_operator() { session } else { Session { workspace: None, model: None, ..session } }
}

pub(crate) fn ticket(caller: &Caller, ticket: Ticket) -> Ticket {
    Ticket {
        ending: ticket.ending.map(|ended| ending(caller, ended)),
        account: ticket.account.map(|facts| account(caller, facts)),
        error: ticket.error.map(|cause| failure(caller, cause)),
        ..ticket
    }
}

pub(crate) fn firing(caller: &Caller, firing: &mut Firing) {
    if firing.outcome == FiringOutcome::Failed {
        firing.reason = firing.reason.take().map(|cause| failure(caller, cause));
    }
}

/// Why a turn failed or could not start.
pub(crate) fn failure(caller: &Caller, cause: Error) -> Error {
    let names_nothing = matches!(
        cause.code(),
        Code::Cancelled | Code::Interrupted | Code::StepLimit | Code::SessionArchived
    );
    if caller.is_operator() || names_nothing { cause } else { Code::TurnFailed.into() }
}

fn ending(caller: &Caller, ending: Ending) -> Ending {
    match ending {
        Ending::Failed { error } => Ending::Failed { error: failure(caller, error) },
        ending => ending,
    }
}

/// Whoever is given an answer learns whether its citations hold.
fn account(caller: &Caller, account: Account) -> Account {
    if caller.is_operator() {
        return account;
    }
    Account { citations: account.citations, ..Account::default() }
}
