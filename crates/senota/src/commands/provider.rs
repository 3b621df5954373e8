//! `senota provider`.

use senota_api::{
    AddProvider, ListProviders, Provider, ProviderTable, ProviderTest, RemoveProvider,
    RenameProvider, TestProvider, UpdateProvider,
};
use senota_events::{Code, Result};
use senota_service::Perform;

use super::secret;
use crate::app::App;
use crate::cli::{Connection, ProviderCommand};
use crate::terminal::{Screen, joined, print_json, print_line, print_list};

const KEY: &str = "api_key";

pub(super) async fn run(app: &App, command: Option<ProviderCommand>, json: bool) -> Result<()> {
    let screen = app.screen;
    let providers = match command.unwrap_or(ProviderCommand::List) {
        ProviderCommand::List => app.call(ListProviders {}).await?.items,
        ProviderCommand::Add(connection) => vec![add(app, connection).await?],
        ProviderCommand::Set { connection, unset } => vec![set(app, connection, unset).await?],
        ProviderCommand::Rename { name, to } => vec![app.call(RenameProvider { name, to }).await?],
        ProviderCommand::Remove { name } => {
            app.call(RemoveProvider { name: name.clone() }).await?;
            screen.note(&screen.text("providers.removed", &[("provider", &name)]));
            return Ok(());
        }
        ProviderCommand::Test { name } => {
            let tested = test(app, name).await?;
            let (count, time) = (tested.models.len().to_string(), tested.elapsed_ms.to_string());
            let facts = [("provider", &*tested.provider), ("count", &count), ("ms", &time)];
            let line = screen.text("providers.tested", &facts);
            return if json { print_json(&tested) } else { print_line(&line) };
        }
    };
    print_list(screen, "providers", json, &providers, |provider| row(screen, provider))
}

pub(super) async fn test(app: &App, name: String) -> Result<ProviderTest> {
    app.call(TestProvider { environment: Some(app.keys_for(&name)?), name }).await
}

async fn add(app: &App, connection: Connection) -> Result<Provider> {
    let screen = app.screen;
    let (name, mut settings) = table(app, connection).await?;
    if screen.can_ask && settings.api_key.is_none() && settings.api_key_env.is_none() {
        let prompt = screen.text("providers.ask-optional-key", &[("provider", &name)]);
        settings.api_key = Some(secret::ask(prompt).await?);
    }
    let names_variable = settings.api_key_env.is_some();
    let provider = write(app, names_variable, AddProvider { name, settings }).await?;
    screen.note(&screen.text("providers.added", &[("provider", &provider.name)]));
    Ok(provider)
}

async fn set(app: &App, connection: Connection, mut unset: Vec<String>) -> Result<Provider> {
    let (name, settings) = table(app, connection).await?;
    let names_variable = settings.api_key_env.is_some();
    // A stored key would be used in the variable's place.
    unset.extend(names_variable.then(|| KEY.to_owned()));
    let mut change = UpdateProvider { name, settings, unset };
    loop {
        let refusal = match write(app, names_variable, change.clone()).await {
            Err(error) if error.code() == Code::SecretNeededAgain && app.screen.can_ask => error,
            done => return done,
        };
        app.screen.note(&app.screen.text("providers.moving", &[]));
        let which = refusal.detail("secret").unwrap_or(KEY);
        let secret = ask(app.screen, &change.name, which).await?;
        if which == KEY {
            change.settings.api_key = Some(secret);
        } else {
            change.settings.headers.insert(which.to_owned(), secret);
        }
    }
}

/// Only this process can vouch for its shell's variables. A daemon takes up the file by itself.
async fn write<O: Perform>(app: &App, names_variable: bool, operation: O) -> Result<O::Reply> {
    if names_variable {
        app.bypass_daemon().await?;
    }
    app.call(operation).await
}

/// A refusal quotes nothing, since a key may have been typed in place of a name.
async fn table(app: &App, connection: Connection) -> Result<(String, ProviderTable)> {
    let (screen, name) = (app.screen, connection.name);
    let wrong = |field, cause| Err(Code::ValueInvalid.with("field", field).with("cause", cause));
    if connection.key_env.as_ref().is_some_and(|variable| !app.has_variable(variable.trim())) {
        return wrong("--key-env", "this shell has no variable of that name; for a key, use --key");
    }
    let mut table = ProviderTable {
        based_on: connection.based_on,
        protocol: connection.protocol,
        base_url: connection.base_url,
        api_key: if connection.key { Some(ask(screen, &name, KEY).await?) } else { None },
        api_key_env: connection.key_env,
        timeout_s: connection.timeout_s,
        local: connection.local,
        max_concurrent: connection.max_concurrent,
        ..ProviderTable::default()
    };
    for header in &connection.header {
        let (header, value) =
            header.split_once([':', '=']).map_or((&**header, None), |it| (it.0, Some(it.1)));
        if header.trim().contains(' ') {
            return wrong("--header", "write NAME: VALUE, or NAME alone to be asked for the value");
        }
        let value = match value {
            Some(value) => value.trim().to_owned(),
            None => ask(screen, &name, header).await?,
        };
        table.headers.insert(header.trim().to_owned(), value);
    }
    Ok((name, table))
}

async fn ask(screen: Screen, provider: &str, which: &str) -> Result<String> {
    let prompt = if which == KEY { "providers.ask-key" } else { "providers.ask-header" };
    secret::require(screen.text(prompt, &[("provider", provider), ("header", which)]), which).await
}

fn row(screen: Screen, provider: &Provider) -> Vec<String> {
    let table = provider.settings.as_ref();
    let key = match (table.and_then(|table| table.api_key.as_ref()), &provider.key_variable) {
        (Some(stored), _) if !stored.is_empty() => screen.text("providers.stored", &[]),
        (_, Some(variable)) => format!("${variable}"),
        _ => String::new(),
    };
    let list = |key: &str, names: String| {
        (!names.is_empty()).then(|| screen.text(key, &[("names", &names)]))
    };
    let notes = [
        table.is_none().then(|| screen.text("providers.ready-made", &[])),
        provider.is_local.then(|| screen.text("word.local", &[])),
        list("providers.headers", joined(table.iter().flat_map(|table| table.headers.keys()))),
        list("providers.formerly", joined(&provider.aliases)),
    ];
    vec![
        provider.name.clone(),
        provider.protocol.clone(),
        provider.base_url.clone().unwrap_or_default(),
        key,
        notes.into_iter().flatten().collect::<Vec<_>>().join(" · "),
    ]
}
