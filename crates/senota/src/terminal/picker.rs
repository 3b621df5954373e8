//! Choosing a model when none is set. Nothing is probed or downloaded to make the list.

use console::Term;
use dialoguer::theme::ColorfulTheme;
use dialoguer::{Input, Select};
use indicatif::DecimalBytes;
use senota_config::{BUILTIN, ModelId, READY_MADE, Settings};
use senota_events::{Code, Error, Result};
use senota_inference::{PRESETS, Source};

use super::line::failure;
use super::{Screen, inert, interrupt};

struct Choice<'a> {
    provider: &'a str,
    /// `None` if the user has to name the model.
    model: Option<&'a str>,
    about: String,
}

pub(crate) fn pick_model(screen: Screen, settings: &Settings) -> Result<ModelId> {
    let choices = choices(screen, settings);
    let labels = choices.iter().map(|Choice { provider, model, about }| {
        format!("{:<22} {about}", inert(&format!("{provider}/{}", model.unwrap_or("…"))))
    });
    let theme = ColorfulTheme::default();
    let menu =
        Select::with_theme(&theme).with_prompt(screen.text("picker.title", &[])).report(false);
    // Ctrl-C must come back as an error, not end the process while the cursor is hidden.
    let _interrupts = interrupt::listen()?;
    let picked = menu.items(labels).default(0).interact_opt();
    let _ = Term::stderr().show_cursor();
    let choice = &choices[picked.map_err(prompt_error)?.ok_or(Code::Cancelled)?];

    let name: String = if let Some(name) = choice.model {
        name.to_owned()
    } else {
        // A missing key is better heard of before typing a name.
        settings.endpoint(choice.provider)?;
        let prompt = screen.text("picker.name", &[("provider", choice.provider)]);
        Input::with_theme(&theme).with_prompt(prompt).interact_text().map_err(prompt_error)?
    };
    format!("{}/{}", choice.provider, name.trim()).parse()
}

fn choices(screen: Screen, settings: &Settings) -> Vec<Choice<'_>> {
    let configured = settings.configured_providers().map(|provider| Choice {
        provider,
        model: None,
        about: screen.text("picker.configured", &[]),
    });
    let builtin = PRESETS.iter().map(|preset| {
        let is_cached = Source::Preset(*preset).is_cached(&settings.home().models());
        let key = if is_cached { "picker.cached" } else { "picker.download" };
        let size = DecimalBytes(preset.download_size).to_string();
        Choice {
            provider: BUILTIN,
            model: Some(preset.name),
            about: screen.text(key, &[("size", &size)]),
        }
    });
    let ready_made = (READY_MADE.iter())
        .filter(|provider| settings.configured_providers().all(|name| name != provider.name))
        // One that was renamed is among the configured.
        .filter(|provider| {
            settings.provider(provider.name).is_ok_and(|now| now.name == provider.name)
        })
        .map(|provider| Choice {
            provider: provider.name,
            model: None,
            about: provider.key_variable.map_or_else(
                || provider.base_url.to_owned(),
                |variable| screen.text("picker.key", &[("variable", variable)]),
            ),
        });
    configured.chain(builtin).chain(ready_made).collect()
}

fn prompt_error(dialoguer::Error::IO(cause): dialoguer::Error) -> Error {
    if cause.kind() == std::io::ErrorKind::Interrupted {
        Code::Cancelled.into()
    } else {
        failure(cause)
    }
}
