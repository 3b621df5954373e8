//! The daemon as a systemd user service.

use std::fmt::{Display, Write as _};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use senota_config::Network;
use senota_events::{Code, Error, Result};

use super::{Record, start_in_background, stop};
use crate::app::App;

const UNIT: &str = "senota.service";
const VARIABLES: &str = "service.env";
const PAUSE: Duration = Duration::from_millis(10);
const TRIES_TO_FIND: u32 = 1000;
/// These end with the login that they belong to, which the service outlives.
const OF_THIS_LOGIN: [&str; 6] = [
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "SSH_AUTH_SOCK",
    "TMPDIR",
    "VIRTUAL_ENV",
    "WAYLAND_DISPLAY",
];

pub(crate) async fn install(app: &App) -> Result<()> {
    Network::of(&app.environment)?;
    app.home.token(&app.environment)?;
    let settings = app.settings()?;
    // Nothing is written unless there is a service manager to read it.
    systemctl(&["daemon-reload"])?;

    let (path, variables) = (unit_path(app)?, app.home.data()?.join(VARIABLES));
    let program = std::env::current_exe().map_err(failure)?;
    write_private(&variables, &environment_file(app)).map_err(failure)?;
    fs::create_dir_all(path.parent().unwrap_or(&path))
        .and_then(|()| fs::write(&path, unit(&program, &variables)))
        .map_err(failure)?;
    systemctl(&["daemon-reload"])?;
    systemctl(&["enable", UNIT])?;
    let was_running = Record::find(&app.home).await?.is_some();
    if was_running {
        stop(app, false).await?;
    }
    let record = match start_service(app).await {
        Ok(record) => record,
        Err(error) => {
            // Leave things as they were.
            remove_service(app)?;
            if was_running {
                start_in_background(app).await?;
            }
            return Err(error);
        }
    };
    let facts = [("address", &*record.address.to_string()), ("path", &path.to_string_lossy())];
    app.screen.note(&app.screen.text("daemon.installed", &facts));
    for (provider, variable, _) in settings.keys_in_environment("") {
        let warning = Code::KeyNotStored.with("provider", provider).with("variable", variable);
        app.screen.warning(&warning.with("path", app.home.settings_file().display()));
    }
    Ok(())
}

async fn start_service(app: &App) -> Result<Record> {
    systemctl(&["restart", UNIT]).map_err(|error| error.recode(Code::DaemonFailed))?;
    for _ in 0..TRIES_TO_FIND {
        if let Some(record) = Record::find(&app.home).await? {
            return Ok(record);
        }
        tokio::time::sleep(PAUSE).await;
    }
    Err(Code::DaemonFailed.with("cause", "the service never began to listen"))
}

pub(crate) fn uninstall(app: &App) -> Result<()> {
    remove_service(app)?;
    app.screen.note(&app.screen.text("daemon.uninstalled", &[]));
    Ok(())
}

fn remove_service(app: &App) -> Result<()> {
    let path = unit_path(app)?;
    if path.exists() {
        systemctl(&["disable", "--now", UNIT])?;
        fs::remove_file(&path).map_err(failure)?;
        let _ = fs::remove_file(app.home.data()?.join(VARIABLES));
        systemctl(&["daemon-reload"])?;
    }
    Ok(())
}

fn unit_path(app: &App) -> Result<PathBuf> {
    Ok(app.environment.user_config().ok_or(Code::HomeUnknown)?.join("systemd/user").join(UNIT))
}

fn unit(program: &Path, variables: &Path) -> String {
    let program = escaped(&program.to_string_lossy(), &['\\', '"']).replace('%', "%%");
    // It is read as a pattern, and takes no quotes.
    let variables =
        escaped(&variables.to_string_lossy(), &['\\', '*', '?', '[']).replace('%', "%%");
    format!(
        "[Unit]\nDescription=Senota\n\n\
         [Service]\nExecStart=\"{program}\" daemon start\nEnvironmentFile={variables}\n\
         Restart=on-failure\nRestartSec=2\n\
         # The daemon ends its own commands, once their turns have had time to finish.\n\
         KillMode=mixed\n\n\
         [Install]\nWantedBy=default.target\n"
    )
}

/// This shell's `PATH`, toolchains and `SENOTA_*`. Those can be secret, so they are not in the unit.
fn environment_file(app: &App) -> String {
    let lendable = senota_sandbox::lendable_variables(app.environment.variables().to_vec());
    let home = ("SENOTA_HOME".into(), app.home.root().into());
    let mut text = String::new();
    for (name, value) in lendable.iter().chain(app.environment.own()).chain([&home]) {
        if let (Some(name), Some(value)) = (name.to_str(), value.to_str())
            && !OF_THIS_LOGIN.contains(&name)
        {
            let _ = writeln!(text, "{name}=\"{}\"", escaped(value, &['\\', '"', '`', '$']));
        }
    }
    text
}

fn escaped(text: &str, special: &[char]) -> String {
    text.chars().flat_map(|c| special.contains(&c).then_some('\\').into_iter().chain([c])).collect()
}

fn write_private(path: &Path, text: &str) -> io::Result<()> {
    let mut options = File::options();
    options
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o600)
        .open(path)?
        .write_all(text.as_bytes())
}

fn systemctl(arguments: &[&str]) -> Result<()> {
    senota_sandbox::run_program("systemctl", &[&["--user"], arguments].concat()).map_err(failure)
}

fn failure(cause: impl Display) -> Error {
    Code::InstallFailed.with("cause", cause)
}
