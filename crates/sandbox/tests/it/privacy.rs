//! What a command can and cannot learn, and which processes it can touch.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use senota_sandbox::Tier;

use crate::probe::probe;
use crate::world::{HOST, NETWORK, UNASKED, World};

cases![
    toolchains_are_readable_and_the_rest_of_home_is_not,
    path_entries_expose_neither_home_nor_data,
    the_workspace_cannot_widen_what_is_readable,
    settings_are_copied_without_credentials,
    a_replaced_file_stays_readable_beside_credentials,
    credentials_inside_toolchains_are_hidden,
    linked_and_cached_programs_are_found,
    no_capability_is_left,
    only_allowed_variables_are_passed,
    nothing_is_inherited_from_senota,
    other_processes_are_out_of_reach,
    risky_kernel_features_are_off,
];

/// Makes files in the home folder that contain `text`.
fn plant(world: &World, text: &str, files: &str) {
    world.as_user(&format!(
        "cd; for f in {files}; do mkdir -p $(dirname $f); echo {text} > $f; done"
    ));
}

#[track_caller]
fn assert_unreadable(world: &World, files: &str) {
    for file in files.split_whitespace() {
        world.fails(NETWORK, &format!("cat ~/{file}"));
    }
    world.fails(UNASKED, "ls ~/.senota | grep senota.db");
}

fn toolchains_are_readable_and_the_rest_of_home_is_not(world: &mut World) {
    let lent =
        ".cargo/bin/x .rustup/x .nvm/x .pyenv/x .local/bin/x kit/bin/x kit/lib/x env/x extra/x";
    let kept = ".ssh/id notes .cargo/credentials.toml .nvm/.npmrc .npmrc .netrc .git-credentials \
        .pypirc .local/share/keyrings/x kit/notes extra/.env .senota/senota.db";
    for world in [&mut World::inside(Path::new("/var/tmp"), world.options.tier), world] {
        plant(world, "tool", lent);
        plant(world, "secret", kept);
        let home = world.root.join("home");
        world.set("PATH", format!("{}/kit/bin:/usr/bin:/bin", home.display()));
        world.set("VIRTUAL_ENV", home.join("env"));
        world.options.extra_readable.push(home.join("extra"));
        world.succeeds(UNASKED, &format!("for f in {lent}; do cat ~/$f; done"));
        assert_unreadable(world, kept);
    }
}

fn path_entries_expose_neither_home_nor_data(world: &mut World) {
    let kept = "notes lib/x .config/x .ssh/id .senota/senota.db .senota/bin/x";
    plant(world, "secret", kept);
    plant(world, "tool", "bin/x");
    world.as_user("ln -s ~ ~/alias");
    let entries = ["", "..", "alias", "bin", ".config", ".ssh", ".senota", ".senota/bin"];
    let entries = entries.map(|entry| world.root.join("home").join(entry).display().to_string());
    world.set("PATH", format!("/usr/bin:/bin:/:.:..:{}", entries.join(":")));
    world.succeeds(UNASKED, "cat ~/bin/x");
    assert_unreadable(world, kept);

    world.restart();
    world.options.extra_readable.push(world.root.clone());
    plant(world, "tool", "../beside");
    world.succeeds(UNASKED, "cat ~/../beside");
    assert_unreadable(world, kept);
}

fn the_workspace_cannot_widen_what_is_readable(world: &mut World) {
    plant(world, "secret", "documents/x");
    world.as_user("touch gitconfig; ln -s $PWD/gitconfig ~/.gitconfig; ln -s $PWD/npmrc ~/.npmrc");
    world.set("VIRTUAL_ENV", world.options.workspace.join("venv"));
    world.succeeds(
        UNASKED,
        r"ln -s ~/documents venv; ln -s ~/documents/x npmrc
        printf '[core]\nexcludesfile = ~/documents/x\n' > gitconfig
        mkdir -p $CARGO_HOME; rmdir $CARGO_HOME; ln -s ~/documents $CARGO_HOME",
    );
    plant(world, "[net]", ".cargo/config.toml");
    world.restart();
    assert_unreadable(world, "documents/x");
    world.fails(UNASKED, "grep -r secret $XDG_CONFIG_HOME");
    assert_eq!(world.as_user("ls ~/documents"), "x");
}

fn settings_are_copied_without_credentials(world: &mut World) {
    world.as_user(
        r#"cd; mkdir -p .cargo .config/pip
        printf 'registry=https://npm.example/\n//npm.example/:_authToken=SECRET\n' > .npmrc
        printf '[global]\nindex-url = https://me:SECRET@pip.example/simple\n' > .config/pip/pip.conf
        printf '[registries.x]\ntoken = "SECRET"\nindex = "sparse+https://cargo.example/"\n' > .cargo/config.toml
        git config --global http.extraHeader SECRET"#,
    );
    let files =
        "$NPM_CONFIG_USERCONFIG $PIP_CONFIG_FILE $CARGO_HOME/config.toml $GIT_CONFIG_GLOBAL";
    let settings = world.succeeds(UNASKED, &format!("cat {files}"));
    assert!(!settings.contains("SECRET"), "{settings}");
    for mirror in ["https://npm.example/", "https://pip.example/simple", "https://cargo.example/"] {
        assert!(settings.contains(mirror), "{settings}");
    }
    world.fails(UNASKED, "cat ~/.cargo/config.toml");
    world.fails(UNASKED, "git config --global core.hooksPath hooks");
}

fn a_replaced_file_stays_readable_beside_credentials(world: &mut World) {
    let world = World::inside(Path::new("/var/tmp"), world.options.tier);
    plant(&world, "old", ".nvm/version .nvm/.npmrc");
    world.succeeds(UNASKED, "cat ~/.nvm/version");
    world.as_user("cd ~/.nvm; for f in version .npmrc .netrc; do echo new > t; mv t $f; done");
    assert_eq!(world.succeeds(UNASKED, "cat ~/.nvm/version"), "new");
    assert_unreadable(&world, ".nvm/.npmrc .nvm/.netrc");
}

fn credentials_inside_toolchains_are_hidden(world: &mut World) {
    let npm = ".nvm/versions/node/v20/etc/npmrc .asdf/installs/nodejs/22/etc/npmrc";
    let pip = "env/pip.conf .pyenv/versions/3.12/pip.conf miniconda3/envs/a/pip.conf \
        .virtualenvs/a/pip.conf";
    let lent = ".nvm/versions/node/v20/bin/node .nvm/versions/node/v22/etc/npmrc env/bin/python";
    for world in [&mut World::inside(Path::new("/var/tmp"), world.options.tier), world] {
        plant(world, "//npm.example/:_authToken=SECRET", npm);
        plant(world, "index-url=https://me:SECRET@pip.example/", pip);
        plant(world, "fund=false", lent);
        world.set("VIRTUAL_ENV", world.root.join("home/env"));
        world.succeeds(UNASKED, &format!("for f in {lent}; do cat ~/$f; done"));
        assert_unreadable(world, &format!("{npm} {pip}"));
    }
}

fn linked_and_cached_programs_are_found(world: &mut World) {
    let venv = ".local/share/pypoetry/venv";
    plant(world, &format!("cat '~/{venv}/lib/x'"), &format!("{venv}/bin/poetry documents/bin/x"));
    plant(
        world,
        "tool",
        &format!("{venv}/lib/x .cache/ms-playwright/chromium/x .cache/pypoetry/virtualenvs/a/x"),
    );
    world.as_user(&format!(
        "chmod +x ~/{venv}/bin/poetry ~/documents/bin/x; mkdir ~/.local/bin
        ln -s ~/{venv}/bin/poetry $PWD/planted ~/.local/bin; ln -s ~/documents/bin/x planted"
    ));
    world.set("PATH", format!("{}/home/.local/bin:/usr/bin:/bin", world.root.display()));
    let found = "poetry; cd $XDG_CACHE_HOME; cat ms-playwright/chromium/x pypoetry/virtualenvs/a/x";
    assert_eq!(world.succeeds(UNASKED, found), "tool\ntool\ntool");
    assert_unreadable(world, "documents/bin/x");
}

fn no_capability_is_left(world: &mut World) {
    let capabilities = world.succeeds(UNASKED, "grep -E '^Cap(Prm|Eff)' /proc/self/status");
    assert_eq!(capabilities, "CapPrm:\t0000000000000000\nCapEff:\t0000000000000000");
}

fn only_allowed_variables_are_passed(world: &mut World) {
    for name in ["OPENAI_API_KEY", "SENOTA_HOME", "CARGO_REGISTRIES_X_TOKEN", "UNHEARD_OF"] {
        world.set(name, "SECRET");
    }
    world.set("PIP_INDEX_URL", "https://me:SECRET@pip.example/");
    world.set("LC_TIME", "C");
    world.set("https_proxy", "http://proxy.example");
    for (access, proxy) in
        [(UNASKED, ""), (NETWORK, "http://proxy.example"), (HOST, "http://proxy.example")]
    {
        assert!(!world.succeeds(access, "env").contains("SECRET"));
        let passed = world.succeeds(access, "echo $LC_TIME,$PIP_INDEX_URL,$https_proxy");
        assert_eq!(passed, format!("C,https://pip.example/,{proxy}"));
    }
}

fn nothing_is_inherited_from_senota(world: &mut World) {
    let tier = if world.options.tier.is_some() { "landlock" } else { "strongest" };
    let senota = |access: &str, command: &str| {
        let senota =
            probe(&format!("senota '{}' {tier} {access} '{command}'", world.root.display()));
        world.as_user(&format!("touch ~/open; FAKE_KEY=SECRET {senota} 7< ~/open"))
    };
    assert_eq!(senota("unasked", "ls /proc/self/fd"), "0\n1\n2\n3");
    let warden = senota("host", "ls -l /proc/$PPID/fd; cat /proc/$PPID/environ");
    assert!(warden.contains("socket") && !warden.contains("/open") && !warden.contains("SECRET"));
}

fn other_processes_are_out_of_reach(world: &mut World) {
    let mut bystander = Command::new("cat");
    bystander
        .env_clear()
        .env("FAKE_KEY", "SECRET")
        .process_group(0)
        .stdin(std::process::Stdio::piped());
    let mut bystander = bystander.spawn().unwrap();
    let pid = bystander.id();
    let attempts = [
        "kill -TERM @",
        "kill -TERM -- -@",
        "cat /proc/@/environ",
        "readlink /proc/@/fd/0",
        ": < /proc/@/mem",
        "renice -n 5 -p @",
        "prlimit --nofile=1 --pid @",
        "echo 1000 > /proc/@/oom_score_adj",
    ];
    for attempt in attempts {
        world.fails(UNASKED, &attempt.replace('@', &pid.to_string()));
    }
    drop(bystander.stdin.take());
    assert!(bystander.wait().unwrap().success());

    // Nor can it kill its warden, though its own processes and groups are its own business.
    assert_eq!(
        world.succeeds(UNASKED, "kill -KILL $PPID 2>&- || true; touch f; echo alive"),
        "alive"
    );
    world
        .succeeds(UNASKED, "sleep 600 & kill $!; set -m; sleep 600 & kill -- -$!; nice true; wait");
    let ran = world.run(UNASKED, "echo /proc/[0-9]*");
    assert!(ran.confinement.tier == Tier::Landlock || ran.output == "/proc/1 /proc/2\n");
}

fn risky_kernel_features_are_off(world: &mut World) {
    let refusals = [
        ("io_uring", "not implemented"),
        ("keyring", "not permitted"),
        ("tiocsti", "not permitted"),
        ("unshare", "not permitted"),
    ];
    for (call, refusal) in refusals {
        let ran = world.fails(NETWORK, &probe(&format!("system-call {call}")));
        assert!(ran.output.contains(refusal), "{call}: {}", ran.output);
    }
}
