//! `senota model probe`.

use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use senota_api::{ProbeModel, Probed, UpdateModel};
use senota_config::{BUILTIN, ModelId, without_nulls};
use senota_events::scorecard::{
    Ability, CallTrials, ContextSize, ProbeUsage, Scorecard, Speed, WindowSource,
};
use senota_events::{Error, Result};
use serde_json::json;

use super::{model, settings};
use crate::app::App;
use crate::terminal::{Screen, ask_line, print_json, print_line, print_list};

const TICK: Duration = Duration::from_millis(100);

pub(super) async fn run(app: &App, model: String, save: bool, json: bool) -> Result<()> {
    let (screen, id) = (app.screen, model.parse::<ModelId>()?);
    if id.provider == BUILTIN {
        model::pull(app, &id)?;
    }
    let environment = Some(app.keys_for(&id.provider)?);
    let spinner = spinner(screen.text("probe.running", &[("model", &model)]));
    let probed = app.call(ProbeModel { model: model.clone(), save, environment }).await;
    spinner.finish_and_clear();
    if json {
        return print_json(&probed?);
    }
    let Probed { scorecard, recommended, saved } = probed?;
    print_list(screen, "probe", false, &rows(screen, &scorecard), |(trial, findings)| {
        vec![screen.text(trial, &[]), findings.join(" · ")]
    })?;

    let lines = settings::lines(&[], &without_nulls(json!(recommended)));
    if lines.is_empty() {
        screen.note(&screen.text("probe.nothing", &[]));
        return Ok(());
    }
    let heading = screen.text("probe.recommended", &[("model", &model)]);
    print_line(&format!("\n{heading}\n  {}", lines.join("\n  ")))?;
    let is_wanted = !saved && screen.can_ask && {
        let answer = ask_line(screen.text("probe.ask", &[])).await?.unwrap_or_default();
        ["y", "yes"].contains(&answer.to_lowercase().as_str())
    };
    if is_wanted {
        app.call(UpdateModel { model, settings: recommended, unset: Vec::new() }).await?;
    }
    let path = app.home.settings_file();
    let outcome = if saved || is_wanted { "probe.saved" } else { "probe.not-saved" };
    screen.note(&screen.text(outcome, &[("path", &path.to_string_lossy())]));
    Ok(())
}

/// It draws nothing unless stderr is a terminal.
fn spinner(message: String) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner:.cyan} {elapsed:.dim} {wide_msg:.dim}");
    let spinner = ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
    spinner.set_message(message);
    spinner.enable_steady_tick(TICK);
    spinner
}

fn rows(screen: Screen, card: &Scorecard) -> Vec<(&'static str, Vec<String>)> {
    let words = Words(screen);
    let rows = [
        ("probe.text-calls", words.calls(&card.text_calls)),
        ("probe.native-calls", words.calls(&card.native_calls)),
        ("probe.constrained-json", words.ability(&card.constrained_json)),
        ("probe.images", words.ability(&card.images)),
        ("probe.context", words.context(&card.context)),
        ("probe.speed", words.speed(&card.speed)),
        ("probe.used", words.usage(&card.usage)),
    ];
    let known = |findings: Findings| {
        let findings: Vec<_> = findings.into_iter().flatten().collect();
        if findings.is_empty() { vec![screen.text("word.unknown", &[])] } else { findings }
    };
    rows.into_iter().map(|(trial, findings)| (trial, known(findings))).collect()
}

/// What a trial did not show is `None`.
type Findings = Vec<Option<String>>;

#[derive(Clone, Copy)]
struct Words(Screen);

impl Words {
    fn calls(self, trials: &CallTrials) -> Findings {
        let right = trials.clean + trials.mended;
        let (total, right) = (right + trials.failed, right.to_string());
        let score = [("right", &*right), ("total", &total.to_string())];
        vec![
            (total > 0).then(|| self.0.text("probe.score", &score)),
            self.count("probe.mended", Some(trials.mended as u64).filter(|count| *count > 0)),
            trials.tools_dropped.then(|| self.0.text("probe.tools-dropped", &[])),
            self.error(trials.error.as_ref()),
        ]
    }

    fn ability(self, ability: &Ability) -> Findings {
        let verdict = |works| self.0.text(if works { "probe.works" } else { "probe.fails" }, &[]);
        vec![ability.works.map(verdict), self.error(ability.error.as_ref())]
    }

    fn context(self, context: &ContextSize) -> Findings {
        let stated = match context.source {
            Some(WindowSource::Refusal) => "probe.window-refusal",
            _ => "probe.window-catalogue",
        };
        vec![
            self.count(stated, context.window.map(std::num::NonZeroU32::get)),
            self.count("probe.at-least", context.at_least),
            self.count("probe.less-than", context.less_than),
            context.truncates_silently.then(|| self.0.text("probe.truncates", &[])),
            self.count("probe.lost-at", context.lost_at),
            self.error(context.error.as_ref()),
        ]
    }

    fn speed(self, speed: &Speed) -> Findings {
        let rate =
            |key, rate: Option<f64>| Some(self.0.text(key, &[("count", &format!("{:.0}", rate?))]));
        vec![
            self.count("probe.first-token", speed.first_token_ms),
            rate("probe.reads", speed.input_tokens_per_s),
            rate("probe.writes", speed.output_tokens_per_s),
        ]
    }

    fn usage(self, usage: &ProbeUsage) -> Findings {
        let tokens = usage.input_tokens.zip(usage.output_tokens).map(|(input, output)| {
            let (input, output) = (HumanCount(input).to_string(), HumanCount(output).to_string());
            self.0.text("turn.used", &[("input", &input), ("output", &output)])
        });
        vec![
            self.count("probe.requests", Some(usage.requests)),
            tokens,
            usage.cost_usd.map(|cost| cost.to_string()),
            self.count("probe.unreported", Some(usage.unreported_requests).filter(|n| *n > 0)),
            self.count("probe.seconds", Some(usage.elapsed_ms.div_ceil(1000))),
        ]
    }

    fn count(self, key: &str, count: Option<impl Into<u64>>) -> Option<String> {
        Some(self.0.text(key, &[("count", &HumanCount(count?.into()).to_string())]))
    }

    fn error(self, error: Option<&Error>) -> Option<String> {
        Some(console::truncate_str(&error?.message(self.0.language), 120, "…").into_owned())
    }
}
