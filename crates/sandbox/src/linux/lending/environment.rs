//! Which of the user's environment variables commands get, and which the sandbox sets.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::{Loan, settings, toolchains};
use crate::Options;
use crate::platform::jail::Places;
use crate::platform::wire::Reach;
use crate::trail::Trail;

pub(in crate::platform) type Variables = BTreeMap<OsString, OsString>;

/// Variables that name toolchains and certificates. What they name is lent too.
pub(super) const LOCATIONS: &[&str] = &[
    "ASDF_DATA_DIR",
    "ASDF_DIR",
    "CARGO_HTTP_CAINFO",
    "CONDA_PREFIX",
    "CURL_CA_BUNDLE",
    "DOTNET_ROOT",
    "FNM_DIR",
    "GIT_SSL_CAINFO",
    "GOROOT",
    "JAVA_HOME",
    "LD_LIBRARY_PATH",
    "MAMBA_ROOT_PREFIX",
    "MISE_DATA_DIR",
    "NIX_SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "NVM_DIR",
    "PIP_CERT",
    "PIP_FIND_LINKS",
    "PKG_CONFIG_PATH",
    "PYENV_ROOT",
    "RBENV_ROOT",
    "REQUESTS_CA_BUNDLE",
    "RUSTUP_HOME",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "VIRTUAL_ENV",
    "VOLTA_HOME",
];

/// Passed on as they are, less any password in a URL. A final `*` matches any ending.
const SETTINGS: &[&str] = &[
    "AR",
    "CARGO_BUILD_JOBS",
    "CARGO_HOME",
    "CARGO_HTTP_*",
    "CARGO_INCREMENTAL",
    "CARGO_NET_*",
    "CARGO_PROFILE_*",
    "CARGO_REGISTRIES_*",
    "CC",
    "CFLAGS",
    "CI",
    "CONDA_DEFAULT_ENV",
    "COREPACK_NPM_REGISTRY",
    "CPPFLAGS",
    "CXX",
    "CXXFLAGS",
    "EMAIL",
    "GIT_AUTHOR_EMAIL",
    "GIT_AUTHOR_NAME",
    "GIT_COMMITTER_EMAIL",
    "GIT_COMMITTER_NAME",
    "GIT_CONFIG_GLOBAL",
    "GOFLAGS",
    "GOMODCACHE",
    "GONOSUMDB",
    "GOPATH",
    "GOPRIVATE",
    "GOPROXY",
    "GOSUMDB",
    "GOTOOLCHAIN",
    "LANG",
    "LANGUAGE",
    "LC_*",
    "LDFLAGS",
    "LOGNAME",
    "MAKEFLAGS",
    "NODE_ENV",
    "NODE_OPTIONS",
    "NO_COLOR",
    "NPM_CONFIG_REGISTRY",
    "NPM_CONFIG_USERCONFIG",
    "PATH",
    "PIP_CONFIG_FILE",
    "PIP_DEFAULT_TIMEOUT",
    "PIP_DISABLE_PIP_VERSION_CHECK",
    "PIP_EXTRA_INDEX_URL",
    "PIP_INDEX_URL",
    "PIP_TRUSTED_HOST",
    "PYENV_VERSION",
    "PYTHONDONTWRITEBYTECODE",
    "PYTHONPATH",
    "PYTHONUNBUFFERED",
    "PYTHONUSERBASE",
    "RUSTDOCFLAGS",
    "RUSTFLAGS",
    "RUSTUP_AUTO_INSTALL",
    "RUSTUP_TOOLCHAIN",
    "RUST_BACKTRACE",
    "TMPDIR",
    "TZ",
    "USER",
    "UV_DEFAULT_INDEX",
    "UV_INDEX",
    "UV_INDEX_URL",
    "UV_NATIVE_TLS",
    "XDG_CONFIG_HOME",
    "npm_config_registry",
];

/// Passed whole, since a proxy may need its password, but only with access to the network.
const PROXIES: [&str; 4] = ["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"];

/// The ways to the user's session, which are of use only on the host.
const SESSION: [&str; 6] = [
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "DOCKER_HOST",
    "SSH_AUTH_SOCK",
    "WAYLAND_DISPLAY",
    "XDG_RUNTIME_DIR",
];

/// Variables that move a tool's cache, and the folder that each gets in the sandbox's.
const CACHES: [(&str, &str); 11] = [
    ("BUN_INSTALL_CACHE_DIR", "bun"),
    ("CARGO_HOME", "cargo"),
    ("GOMODCACHE", "go/pkg/mod"),
    ("GOPATH", "go"),
    ("GRADLE_USER_HOME", "gradle"),
    ("PNPM_HOME", "pnpm"),
    ("PYTHONUSERBASE", "python"),
    ("XDG_CACHE_HOME", "xdg"),
    ("XDG_STATE_HOME", "state"),
    ("YARN_GLOBAL_FOLDER", "yarn"),
    ("npm_config_cache", "npm"),
];

/// Filters the calling shell's environment. Nothing else ever reaches the helper.
pub(crate) fn allowed(all: Vec<(OsString, OsString)>) -> Vec<(OsString, OsString)> {
    let filter = |(name, value): (OsString, OsString)| {
        let text = name.to_str()?;
        if is_proxy(&name) || SESSION.contains(&text) || LOCATIONS.contains(&text) {
            return Some((name, value));
        }
        let matches = |pattern: &&str| {
            pattern.strip_suffix('*').map_or(*pattern == text, |prefix| {
                text.starts_with(prefix) && !settings::sounds_secret(text)
            })
        };
        let cleaned = value.to_str().map(|value| settings::without_userinfo(value).into());
        SETTINGS.iter().any(matches).then(|| (name, cleaned.unwrap_or(value)))
    };
    all.into_iter().filter_map(filter).collect()
}

fn is_proxy(name: &OsStr) -> bool {
    PROXIES.iter().any(|proxy| name.eq_ignore_ascii_case(proxy))
}

pub(in crate::platform) fn on_host(options: &Options, temp: &Path) -> Variables {
    let mut variables: Variables = options.environment.iter().cloned().collect();
    variables.entry("PATH".into()).or_insert("/usr/local/bin:/usr/bin:/bin".into());
    variables.extend(options.home.iter().map(|home| ("HOME".into(), home.into())));
    variables.insert("TMPDIR".into(), temp.into());
    // Nobody is there to page, edit or type a password.
    let unattended =
        [("TERM", "dumb"), ("PAGER", "cat"), ("GIT_EDITOR", "true"), ("GIT_TERMINAL_PROMPT", "0")];
    variables.extend(unattended.map(|(name, value)| (name.into(), value.into())));
    variables
}

pub(in crate::platform) fn confined(loan: &Loan, places: &Places, reach: Reach) -> Variables {
    let mut variables = on_host(&loan.options, &places.temp);
    variables.retain(|name, _| {
        !SESSION.iter().any(|session| name == session)
            && (reach != Reach::Offline || !is_proxy(name))
    });
    // What commands install comes last, so that it cannot stand in for `git` in an approved one.
    for folder in ["cargo/bin", "python/bin", "go/bin"] {
        let path = variables.entry("PATH".into()).or_default();
        path.extend([OsStr::new(":"), loan.cache.join(folder).as_os_str()]);
    }
    // Only offline: asked for the latest version, this "proxy" names the latest that it has.
    let downloads = toolchains::go_downloads(&loan.options).filter(|_| reach == Reach::Offline);
    if let Some(downloads) = downloads.filter(|path| path.is_dir()) {
        let others = get(&loan.options, "GOPROXY").map(OsStr::to_string_lossy);
        let others = others.unwrap_or("https://proxy.golang.org,direct".into());
        variables
            .insert("GOPROXY".into(), format!("file://{},{others}", downloads.display()).into());
    }
    let mut set = |name: &str, value: OsString| variables.insert(name.into(), value);
    for (name, folder) in CACHES {
        set(name, loan.cache.join(folder).into());
    }
    if reach == Reach::Offline {
        set("CARGO_HOME", offline_cargo_home(loan).into());
        // Trying again cannot help, and npm would do so for minutes.
        set("CARGO_NET_RETRY", "0".into());
        set("npm_config_fetch_retries", "0".into());
    }
    if let Some(target) = &loan.cargo_target {
        set("CARGO_TARGET_DIR", target.into());
    }
    for (name, file) in settings::VARIABLES {
        set(name, places.config.join(file).into());
    }
    set("XDG_CONFIG_HOME", places.config.clone().into());
    // The cache and the workspace cannot share hard links, and most of Cargo's cache is borrowed.
    set("UV_LINK_MODE", "copy".into());
    set("CARGO_CACHE_AUTO_CLEAN_FREQUENCY", "never".into());
    // After an install, pyenv's `pip` fails if it cannot rewrite the shims, which nothing here needs.
    if path_or_home(&loan.options, "PYENV_ROOT", ".pyenv").is_some_and(|pyenv| pyenv.is_dir()) {
        set("BASH_FUNC_pyenv-rehash%%", "() { :; }".into());
    }
    variables
}

/// Quick to ask again while nothing has been fetched or locked.
pub(in crate::platform) fn offline_cargo_home(loan: &Loan) -> &Path {
    loan.cargo.for_offline_use(&loan.options.workspace)
}

fn get<'a>(options: &'a Options, name: &str) -> Option<&'a OsStr> {
    options.environment.iter().rfind(|(key, _)| key == name).map(|(_, value)| value.as_os_str())
}

/// The absolute paths in a variable that may list several.
pub(super) fn paths(options: &Options, name: &str) -> Vec<PathBuf> {
    let listed = get(options, name).into_iter().flat_map(std::env::split_paths);
    listed.filter(|path| path.is_absolute()).collect()
}

pub(in crate::platform) fn path(options: &Options, name: &str) -> Option<PathBuf> {
    paths(options, name).into_iter().next()
}

pub(super) fn path_or_home(options: &Options, name: &str, in_home: &str) -> Option<PathBuf> {
    path(options, name).or_else(|| Some(options.home.as_ref()?.join(in_home)))
}

/// Finds a program, preferring the system's, and never one that a command could have put there.
pub(in crate::platform) fn program(options: &Options, name: &str) -> Option<PathBuf> {
    let folders = ["/usr/bin", "/bin"].map(PathBuf::from).into_iter().chain(paths(options, "PATH"));
    folders
        .map(|folder| folder.join(name))
        .find(|program| program.is_file() && !Trail::of(program).enters(&options.workspace))
}
