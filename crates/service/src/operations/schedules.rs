//! Making, listing, pausing and cancelling schedules.

use async_trait::async_trait;
use jiff::Timestamp;
use senota_api::{
    Caller, CancelSchedule, CreateSchedule, Firing, GetSchedule, ListFirings, ListSchedules, Page,
    PauseSchedule, ResumeSchedule, Schedule, ScheduleState, Session, page_size,
};
use senota_config::Settings;
use senota_events::{Code, Participant, PersonaName, Result, ScheduleId};

use super::check_size;
use crate::access::{Standing, confined_to, may_talk_to, only_operator_sets, owns};
use crate::addressing::addressee;
use crate::firing::{check_has_persona, pattern_of, withdrawn};
use crate::pattern::{Pattern, invalid_pattern};
use crate::{Perform, Service, visibility, when};

const LARGEST_MESSAGE_KB: usize = 16;
/// In one session: when the operator asks, and when a persona or a normal token does.
const MOST_FOR_OPERATOR: u32 = 10_000;
const MOST_FOR_OTHERS: u32 = 100;

/// A schedule that has been checked, and can be kept.
pub(crate) struct NewSchedule {
    message: String,
    cron: Option<String>,
    time_zone: String,
    pub first: Timestamp,
}

/// Who makes a schedule, and for whom.
pub(crate) struct Maker {
    pub author: Participant,
    pub sponsor: Participant,
    pub untrusted: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum ScheduleChange {
    Pause,
    Resume,
    Cancel,
}

impl NewSchedule {
    pub(crate) fn read(
        asked: &CreateSchedule,
        settings: &Settings,
        is_operator: bool,
    ) -> Result<Self> {
        if asked.message.trim().is_empty() {
            return Err(Code::ValueInvalid
                .with("field", "message")
                .with("cause", "there is nothing in it"));
        }
        check_size("message", &asked.message, LARGEST_MESSAGE_KB)?;
        // Models that must fill in every argument write an empty one for each that they leave out.
        let [at, delay, cron, zone] = [&asked.at, &asked.delay, &asked.cron, &asked.time_zone]
            .map(|text| text.as_deref().map(str::trim).filter(|text| !text.is_empty()));
        let zone = zone.map_or_else(|| Ok(settings.time_zone()), when::zone)?;
        let now = Timestamp::now().to_zoned_datetime(zone.clone());
        let first = match (at, delay, cron) {
            (Some(time), None, None) => when::at(time, &now)?,
            (None, Some(delay), None) => when::after(delay, &now)?,
            (None, None, Some(cron)) if Pattern::has_seconds(cron) && !is_operator => {
                return Err(Code::ScheduleTooOften.into());
            }
            (None, None, Some(cron)) => (Pattern::new(cron, zone.clone())?.after(now.timestamp()))
                .ok_or_else(|| invalid_pattern(cron, &"no such time will come"))?,
            _ => return Err(Code::ScheduleUnclear.into()),
        };
        Ok(Self {
            message: settings.redactor("").text(asked.message.trim()),
            cron: cron.map(str::to_owned),
            time_zone: when::zone_name(&zone),
            first,
        })
    }

    /// Whether `other` would send the same message at about the same times.
    pub(crate) fn repeats(&self, other: &Schedule) -> bool {
        let is_close = |time: Timestamp| time.duration_since(self.first).abs().as_secs() < 30;
        other.state == ScheduleState::Active
            && (&other.message, &other.cron) == (&self.message, &self.cron)
            && other.next_at.is_some_and(is_close)
    }
}

impl Service {
    pub(crate) async fn add_schedule(
        &self,
        new: NewSchedule,
        session: &Session,
        Maker { author, sponsor, untrusted }: Maker,
        to: Option<PersonaName>,
    ) -> Result<Schedule> {
        check_has_persona(session)?;
        let is_operator = !untrusted && author.persona().is_none();
        let most = if is_operator { MOST_FOR_OPERATOR } else { MOST_FOR_OTHERS };
        if self.store.count_schedules(&session.id).await? >= most {
            return Err(Code::TooManySchedules.with("session", &session.id).with("limit", most));
        }
        let schedule = Schedule {
            id: ScheduleId::generate(),
            session: session.id.clone(),
            author,
            sponsor,
            to,
            message: new.message,
            untrusted,
            cron: new.cron,
            time_zone: new.time_zone,
            state: ScheduleState::Active,
            next_at: Some(new.first),
            created_at: Timestamp::now(),
        };
        self.store.add_schedule(&schedule).await?;
        self.schedules_changed.notify_one();
        self.store.schedule(schedule.id.as_str()).await
    }

    pub(crate) async fn change_schedule(
        &self,
        mut schedule: Schedule,
        change: ScheduleChange,
    ) -> Result<Schedule> {
        use ScheduleState::{Active, Cancelled, Done, Paused};
        loop {
            let (state, next_at) = match (change, schedule.state) {
                (ScheduleChange::Pause, Paused)
                | (ScheduleChange::Resume, Active)
                | (ScheduleChange::Cancel, Cancelled) => return Ok(schedule),
                (_, Done | Cancelled) => {
                    return Err(Code::ScheduleEnded.with("schedule", schedule.id));
                }
                (ScheduleChange::Cancel, _) => (Cancelled, None),
                (ScheduleChange::Pause, _) => {
                    (Paused, schedule.next_at.filter(|_| schedule.cron.is_none()))
                }
                (ScheduleChange::Resume, _) => {
                    let next =
                        pattern_of(&schedule)?.map(|pattern| pattern.after(Timestamp::now()));
                    let next = next.unwrap_or(schedule.next_at);
                    (next.map_or(Done, |_| Active), next)
                }
            };
            // It does not change if it fired meanwhile, and is then looked at again.
            let overdue = withdrawn(&schedule).filter(|_| next_at.is_none());
            let has_changed =
                self.store.change_schedule(&schedule, state, next_at, overdue.as_ref()).await?;
            schedule = self.store.schedule(schedule.id.as_str()).await?;
            if has_changed {
                self.schedules_changed.notify_one();
                return Ok(schedule);
            }
        }
    }

    /// A schedule of a session in which the caller takes part, and that session.
    async fn schedule_for(&self, caller: &Caller, id: &str) -> Result<(Schedule, Session)> {
        let schedule = self.store.schedule(id).await?;
        match self.session_for(caller, schedule.session.as_str(), Standing::Participant).await {
            Ok(session) => Ok((schedule, session)),
            Err(error) if error.code() == Code::StoreFailed => Err(error),
            Err(_) => Err(Code::ScheduleNotFound.with("schedule", id)),
        }
    }

    async fn change_for(
        &self,
        caller: &Caller,
        id: &str,
        change: ScheduleChange,
    ) -> Result<Schedule> {
        let (schedule, session) = self.schedule_for(caller, id).await?;
        if schedule.sponsor != caller.id && !owns(caller, &session) {
            return Err(Code::NotOwner.with("session", session.id));
        }
        self.change_schedule(schedule, change).await
    }
}

#[async_trait]
impl Perform for CreateSchedule {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Schedule> {
        only_operator_sets(caller, &[("A schedule without a session", self.session.is_none())])?;
        let new = NewSchedule::read(&self, &service.settings(), caller.is_operator())?;
        let session = match &self.session {
            Some(id) => service.session_for(caller, id, Standing::Participant).await?,
            None => service.main_session(caller, self.to.as_deref()).await?,
        };
        let to = addressee(&session, self.to.as_deref(), &self.message)?;
        to.iter().try_for_each(|persona| may_talk_to(caller, persona))?;
        let (author, sponsor) = (caller.id.clone(), caller.id.clone());
        service
            .add_schedule(
                new,
                &session,
                Maker { author, sponsor, untrusted: !caller.is_operator() },
                to,
            )
            .await
    }
}

#[async_trait]
impl Perform for ListSchedules {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Page<Schedule>> {
        let session = service.narrowed_to(caller, self.session.as_deref()).await?;
        let (all, limit, cursor) =
            (self.all == Some(true), page_size(self.limit), self.cursor.as_deref());
        service.store.schedules(confined_to(caller), session.as_ref(), all, limit, cursor).await
    }
}

#[async_trait]
impl Perform for GetSchedule {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Schedule> {
        Ok(service.schedule_for(caller, &self.id).await?.0)
    }
}

#[async_trait]
impl Perform for PauseSchedule {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Schedule> {
        service.change_for(caller, &self.id, ScheduleChange::Pause).await
    }
}

#[async_trait]
impl Perform for ResumeSchedule {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Schedule> {
        service.change_for(caller, &self.id, ScheduleChange::Resume).await
    }
}

#[async_trait]
impl Perform for CancelSchedule {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Schedule> {
        service.change_for(caller, &self.id, ScheduleChange::Cancel).await
    }
}

#[async_trait]
impl Perform for ListFirings {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Page<Firing>> {
        let id = service.schedule_for(caller, &self.id).await?.0.id;
        let mut page =
            service.store.firings(&id, page_size(self.limit), self.cursor.as_deref()).await?;
        page.items.iter_mut().for_each(|firing| visibility::firing(caller, firing));
        Ok(page)
    }
}
