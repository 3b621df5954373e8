//! Whether a call may run: the mode first, then standing rules, then the operator.

use jiff::Timestamp;
use senota_events::{
    ApprovalRequest, Approver, Body, Call, CallResult, Code, Crossing, Decision, Mode, Preview,
    Result, Rule, RuleId,
};
use senota_store::Durability;
use senota_tools::Prepared;

use crate::turn::Turn;

pub(crate) enum Permission {
    Granted,
    Refused(Box<CallResult>),
    /// It needs an approval, and nobody answered.
    Unanswered,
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
        let (mode, plan) = (self.options.mode, prepared.plan());
        if plan.crossings.iter().all(|crossing| runs_unasked(mode, *crossing)) {
            return Ok(Permission::Granted);
        }
        if mode == Mode::ReadOnly {
            let observation = "Refused: this session is read-only. Nothing can be changed or run, \
                and only the project's files can be read.";
            return refuse("refused in read-only mode", observation.to_owned());
        }

        let mut preview = prepared.preview();
        let (Preview::Command(text) | Preview::Diff(text) | Preview::Path(text)) = &mut preview;
        *text = self.redactor.text(text);
        let request = ApprovalRequest {
            call: call.id.clone(),
            tool: call.tool.clone(),
            crossings: plan.crossings.clone(),
            preview,
            coverage: plan.coverage.clone(),
        };
        self.scribe.stage(Body::ApprovalRequested(request.clone()));
        let Some((decision, by)) = self.decide(&request).await? else {
            return Ok(Permission::Unanswered);
        };
        self.scribe.stage(Body::ApprovalDecided {
            call: request.call,
            decision: decision.clone(),
            by,
        });
        match decision {
            Decision::Once | Decision::Session | Decision::Always => Ok(Permission::Granted),
            Decision::Deny { reason } => {
                let reason = reason.map_or("Do not try it another way.".to_owned(), |reason| {
                    format!("They said: {reason}")
                });
                refuse("denied", format!("The user denied this call, so it did not run. {reason}"))
            }
        }
    }

    async fn decide(&mut self, request: &ApprovalRequest) -> Result<Option<(Decision, Approver)>> {
        if self.options.grants_approvals {
            return Ok(Some((Decision::Once, Approver::Turn)));
        }
        let session = self.scribe.journal.session().clone();
        let workspace = self.scribe.transcript.workspace.clone();
        let rules = self.store.rules_for(&session, workspace.as_deref()).await?;
        if let Some(rule) = rules.into_iter().find(|rule| rule.covers(request)) {
            return Ok(Some((Decision::Once, Approver::Rule(rule.id))));
        }

        self.scribe.commit(Durability::Written).await?;
        let asked = self.context.cancel.run_until_cancelled(self.scribe.client.approve(request));
        let answer = asked.await.ok_or(Code::Cancelled)?;
        self.check_cancelled()?;
        let Some(mut decision) = answer else { return Ok(None) };
        match &mut decision {
            Decision::Once | Decision::Deny { reason: None } => {}
            Decision::Deny { reason: Some(reason) } => *reason = self.redactor.text(reason),
            Decision::Session | Decision::Always => {
                let rule = Rule {
                    id: RuleId::generate(),
                    workspace,
                    session: (decision == Decision::Session).then_some(session),
                    tool: request.tool.clone(),
                    coverage: request.coverage.clone(),
                    crossings: request.crossings.clone(),
                    created_at: Timestamp::now(),
                };
                self.store.add_rule(&rule).await?;
            }
        }
        Ok(Some((decision, Approver::User)))
    }
}

fn runs_unasked(mode: Mode, crossing: Crossing) -> bool {
    mode == Mode::Workspace && matches!(crossing, Crossing::WorkspaceWrite | Crossing::Command)
}
