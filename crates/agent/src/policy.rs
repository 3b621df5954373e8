//! Whether a call may run: the mode first, then standing rules, then the operator.
//!
//! The operator is never waited for here. The turn stops, and goes on with their answer, so an
//! approval can come from any client and after a restart.

use jiff::Timestamp;
use senota_events::{
    ApprovalRequest, Approver, Body, Call, CallResult, Crossing, Decision, Mode, Participant,
    Preview, Result, Rule, RuleId,
};
use senota_tools::Prepared;

use crate::Decided;
use crate::scribe::Scribe;
use crate::turn::Turn;

pub(crate) enum Permission {
    Granted,
    Refused(Box<CallResult>),
    /// The operator must be asked this.
    Needed(Box<ApprovalRequest>),
}

impl Turn<'_> {
    pub(crate) async fn permission(
        &mut self,
        call: &Call,
        prepared: &dyn Prepared,
    ) -> Result<Permission> {
        let refuse = |summary: &str, observation: String| {
            let result = CallResult::not_started(call.id.clone(), summary.to_owned(), observation);
            Ok(Permission::Refused(Box::new(result)))
        };
        let decided = self.decided.take_if(|decided| decided.call == call.id);
        if let Some(Decided { decision: Decision::Deny { reason }, client, .. }) = decided {
            let reason = reason.map(|reason| self.redactor.text(&reason));
            let why = reason.as_ref().map_or("Do not try it another way.".to_owned(), |reason| {
                format!("They said: {reason}")
            });
            self.record(call, Decision::Deny { reason }, Approver::User, Some(client));
            return refuse(
                "denied",
                format!("The user denied this call, so it did not run. {why}"),
            );
        }
        if prepared.plan().crossings.iter().all(|crossing| self.runs_unasked(*crossing)) {
            return Ok(Permission::Granted);
        }
        if self.options.mode == Mode::ReadOnly {
            let observation = "Refused: this session is read-only. Nothing can be changed or run, \
                and only the project's files and your own can be read.";
            return refuse("refused in read-only mode", observation.to_owned());
        }

        let request = self.request(call, prepared);
        // An answer holds for what was shown. If the diff is another by now, it asks again.
        let was_shown = self.scribe.transcript.approval.as_ref() == Some(&request);
        if let Some(Decided { decision, client, .. }) = decided.filter(|_| was_shown) {
            self.make_rule(&request, &decision).await?;
            self.record(call, decision, Approver::User, Some(client));
            return Ok(Permission::Granted);
        }
        let Some(by) = self.standing_approval(&request).await? else {
            return Ok(Permission::Needed(Box::new(request)));
        };
        self.scribe.stage(Body::ApprovalRequested(request));
        self.record(call, Decision::Once, by, None);
        Ok(Permission::Granted)
    }

    fn runs_unasked(&self, crossing: Crossing) -> bool {
        self.options.mode == Mode::Workspace
            && match crossing {
                Crossing::WorkspaceWrite
                | Crossing::Command
                | Crossing::Schedule
                | Crossing::Delegation => true,
                // Its files speak in the operator's sessions too, where a stranger has no say.
                Crossing::PersonaWrite => !self.scribe.transcript.has_untrusted(),
                _ => false,
            }
    }

    fn request(&self, call: &Call, prepared: &dyn Prepared) -> ApprovalRequest {
        let mut preview = prepared.preview();
        let (Preview::Command(text) | Preview::Diff(text) | Preview::Path(text)) = &mut preview;
        *text = self.redactor.text(text);
        ApprovalRequest {
            call: call.id.clone(),
            tool: call.tool.clone(),
            crossings: prepared.plan().crossings.clone(),
            preview,
            coverage: prepared.plan().coverage.clone(),
        }
    }

    async fn standing_approval(&self, request: &ApprovalRequest) -> Result<Option<Approver>> {
        if request.crossings.contains(&Crossing::Host) && !self.options.may_reach_host {
            return Ok(None);
        }
        if self.options.grants_approvals {
            return Ok(Some(Approver::Turn));
        }
        let Scribe { journal, transcript, .. } = &self.scribe;
        let rules =
            journal.store().rules_for(journal.session(), transcript.workspace.as_deref()).await?;
        // What the operator allowed everywhere, they allowed for themselves.
        let applies = |rule: &Rule| {
            rule.covers(request)
                && rule.persona == self.options.persona.name
                && (rule.session.is_some() || !transcript.has_untrusted())
        };
        Ok(rules.into_iter().find(applies).map(|rule| Approver::Rule(rule.id)))
    }

    async fn make_rule(&self, request: &ApprovalRequest, decision: &Decision) -> Result<()> {
        let session = match decision {
            Decision::Once | Decision::Deny { .. } => return Ok(()),
            Decision::Always if !self.scribe.transcript.has_untrusted() => None,
            Decision::Session | Decision::Always => Some(self.scribe.journal.session().clone()),
        };
        let rule = Rule {
            id: RuleId::generate(),
            workspace: self.scribe.transcript.workspace.clone(),
            session,
            persona: self.options.persona.name.clone(),
            tool: request.tool.clone(),
            coverage: request.coverage.clone(),
            crossings: request.crossings.clone(),
            created_at: Timestamp::now(),
        };
        self.scribe.journal.store().add_rule(&rule).await
    }

    fn record(
        &mut self,
        call: &Call,
        decision: Decision,
        by: Approver,
        client: Option<Participant>,
    ) {
        self.scribe.stage(Body::ApprovalDecided { call: call.id.clone(), decision, by, client });
    }
}
