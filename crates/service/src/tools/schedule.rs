//! `schedule`: a message that the persona sends to its session later.

use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use jiff::Timestamp;
use schemars::JsonSchema;
use senota_api::{CreateSchedule, Schedule, ScheduleState, Signal};
use senota_events::{Code, Contract, Crossing, Excerpt, Participant, Target, WorkspaceUse};
use senota_tools::{Context, Definition, Failure, Output, Report, Tool};
use serde::{Deserialize, Serialize};

use super::{Action, Actor};
use crate::operations::{Maker, NewSchedule, ScheduleChange};
use crate::{Role, when};

pub(super) const NAME: &str = "schedule";
const MOST_LISTED: u32 = 200;
/// A scheduled turn that could schedule the next one sooner could loop as fast as the model.
const SHORTEST_CHAIN_S: i64 = 59;

pub(super) fn tool(actor: &Arc<Actor>) -> Arc<dyn Tool> {
    static CONTRACT: LazyLock<Contract> = LazyLock::new(|| {
        let definition = Definition {
            name: NAME,
            description: "Set a reminder or a later task.",
            target: Target::InProcess,
            workspace: WorkspaceUse::None,
            excerpt: Excerpt::HeadAndTail,
        };
        definition.contract::<Arguments, Scheduled>()
    });
    super::tool(CONTRACT.clone(), Scheduler(Arc::clone(actor)))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("x-simple" = ["message", "in"]))]
struct Arguments {
    message: Option<String>,
    at: Option<String>,
    #[serde(rename = "in")]
    delay: Option<String>,
    cron: Option<String>,
    time_zone: Option<String>,
    action: Option<Verb>,
    id: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Verb {
    Add,
    List,
    Pause,
    Resume,
    Cancel,
}

#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Scheduled {
    /// The schedules that were made, changed or listed.
    ids: Vec<String>,
}

struct Scheduler(Arc<Actor>);

#[async_trait]
impl Action for Scheduler {
    type Arguments = Arguments;

    fn check(&self, arguments: &Arguments, context: &Context) -> Result<Option<Crossing>, Failure> {
        match arguments.action.unwrap_or(Verb::Add) {
            Verb::List => return Ok(None),
            Verb::Add => drop(self.read(arguments, context)?),
            _ if arguments.id.is_none() => {
                return Err(Failure(r#"Give the schedule's id. Action "list" shows them."#.into()));
            }
            _ => {}
        }
        Ok(Some(Crossing::Schedule))
    }

    async fn run(
        &self,
        arguments: Arguments,
        context: &Context,
        output: &mut dyn Output,
    ) -> Result<Report, Failure> {
        let change = match arguments.action.unwrap_or(Verb::Add) {
            Verb::Add => return self.add(self.read(&arguments, context)?).await,
            Verb::List => return self.list(output).await,
            Verb::Pause => ScheduleChange::Pause,
            Verb::Resume => ScheduleChange::Resume,
            Verb::Cancel => ScheduleChange::Cancel,
        };
        let Actor { service, origin, .. } = &*self.0;
        let id = arguments.id.unwrap_or_default();
        let is_meant = |schedule: &Schedule| schedule.id.as_str().eq_ignore_ascii_case(id.trim());
        let missing =
            || Failure(format!(r#"There is no schedule {id} here. Action "list" shows them."#));
        let schedule = self.pending().await?.into_iter().find(is_meant).ok_or_else(missing)?;
        if schedule.sponsor != origin.sponsor
            && !service.reauthenticate(&origin.sponsor).await?.is_operator()
        {
            return Err(Failure("That schedule was made for someone else.".into()));
        }
        let schedule = service.change_schedule(schedule, change).await?;
        let state: &str = schedule.state.into();
        Ok(report(
            &[&schedule],
            state.to_owned(),
            format!("It is now {state}: {}", describe(&schedule)),
        ))
    }
}

impl Scheduler {
    fn read(&self, arguments: &Arguments, context: &Context) -> Result<NewSchedule, Failure> {
        let Actor { settings, origin, .. } = &*self.0;
        let message = arguments.message.clone().unwrap_or_default();
        if message.trim().is_empty() {
            return Err(Failure("Give the message to send when the time comes.".into()));
        }
        if origin.is_scheduled && message.trim().eq_ignore_ascii_case(context.request.trim()) {
            return Err(Failure(
                "That needs no new schedule: it is due now. Do it, or tell the user that it is time for it.".into(),
            ));
        }
        let Arguments { at, delay, cron, time_zone, .. } = arguments;
        let [at, delay, cron, time_zone] = [at, delay, cron, time_zone].map(Option::clone);
        let asked = CreateSchedule { message, at, delay, cron, time_zone, session: None, to: None };
        let new = NewSchedule::read(&asked, settings, false).map_err(|error| {
            let Failure(why) = match error.code() {
                Code::DelayInvalid => Failure(format!(
                    r#"{error} Give in with its unit, as in "1 minute" or "2 hours"."#
                )),
                _ => error.into(),
            };
            Failure(format!("Nothing was scheduled: {why} Call schedule again."))
        })?;
        let is_soon = Timestamp::now().duration_until(new.first).as_secs() < SHORTEST_CHAIN_S;
        if origin.is_scheduled && is_soon && asked.cron.is_none() {
            return Err(senota_events::Error::from(Code::ScheduleTooOften).into());
        }
        Ok(new)
    }

    async fn add(&self, new: NewSchedule) -> Result<Report, Failure> {
        let Actor { service, session, persona, origin, .. } = &*self.0;
        // A model that repeats its call, or a turn that is restarted, must not remind twice.
        let same = self.pending().await?.into_iter().find(|other| new.repeats(other));
        let schedule = if let Some(same) = same {
            same
        } else {
            let (author, sponsor) =
                (Participant::Persona(persona.name.clone()), origin.sponsor.clone());
            let maker = Maker { author, sponsor, untrusted: origin.is_untrusted() };
            service.add_schedule(new, session, maker, Some(persona.name.clone())).await?
        };
        if service.role == Role::Command {
            let error = Code::DaemonNeeded.into();
            service.rooms.feed(&session.id).signal(Signal::Warning { error });
        }
        let time = next_time(&schedule).unwrap_or_default();
        let lead = match &schedule.cron {
            Some(cron) => {
                format!("Scheduled for \"{cron}\" in {}, first on {time}.", schedule.time_zone)
            }
            None => format!("Scheduled for {time}."),
        };
        Ok(report(&[&schedule], time, format!("{lead} Its id is {}.", schedule.id)))
    }

    async fn list(&self, output: &mut dyn Output) -> Result<Report, Failure> {
        let schedules = self.pending().await?;
        for schedule in &schedules {
            output.write(format!("{}\n", describe(schedule)).as_bytes());
        }
        let count = format!("{} pending", schedules.len());
        Ok(report(&Vec::from_iter(&schedules), count.clone(), format!("Schedules: {count}.")))
    }

    async fn pending(&self) -> Result<Vec<Schedule>, Failure> {
        let Actor { service, session, .. } = &*self.0;
        Ok(service.store.schedules(None, Some(&session.id), false, MOST_LISTED, None).await?.items)
    }
}

fn next_time(schedule: &Schedule) -> Option<String> {
    let zone = when::zone(&schedule.time_zone).ok()?;
    Some(when::shown(&schedule.next_at?.to_zoned_datetime(zone)))
}

fn describe(schedule: &Schedule) -> String {
    let cron =
        schedule.cron.as_ref().map(|cron| format!("cron \"{cron}\" in {}", schedule.time_zone));
    let paused = (schedule.state == ScheduleState::Paused).then(|| "paused".to_owned());
    let facts: Vec<_> = [cron, next_time(schedule), paused].into_iter().flatten().collect();
    format!("{} ({}) {:?}", schedule.id, facts.join(", "), schedule.message)
}

fn report(schedules: &[&Schedule], summary: String, lead: String) -> Report {
    let ids = schedules.iter().map(|schedule| schedule.id.to_string()).collect();
    Report::new(Scheduled { ids }, summary, lead)
}
