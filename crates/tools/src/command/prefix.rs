//! Which commands one approval may stand for by their first two words.

use super::line::{Line, Syntax};

/// Subcommands whose arguments are data. `cargo run`, `npm exec`, `git rebase`, `git clone` and
/// `git config` are absent because they take code to run.
const SUBCOMMANDS: &[(&str, &[&str])] = &[
    ("bun", &["add", "install", "remove", "update"]),
    ("cargo", &["add", "build", "check", "clippy", "fetch", "fmt", "remove", "test", "update"]),
    ("git", &["add", "branch", "checkout", "commit", "diff", "fetch", "log", "merge", "mv"]),
    ("git", &["pull", "push", "restore", "rm", "show", "stash", "status", "switch", "tag"]),
    ("go", &["get"]),
    ("npm", &["ci", "i", "install", "uninstall", "update"]),
    ("pip", &["install"]),
    ("pip3", &["install"]),
    ("pnpm", &["add", "install", "remove", "update"]),
    ("poetry", &["add", "install", "lock", "remove", "update"]),
    ("uv", &["add", "lock", "remove", "sync"]),
    ("yarn", &["add", "install", "remove"]),
];

/// Options by which even those subcommands run a program of the caller's choosing.
const RUNS_A_PROGRAM: &[&str] = &[
    "--config",
    "--exec",
    "--git",
    "--node-options",
    "--python",
    "--receive-pack",
    "--script-shell",
    "--toolexec",
    "--upload-pack",
];

/// The prefix, such as `cargo add`, if the line is one plain command that may have one.
pub(crate) fn of(line: &Line) -> Option<String> {
    let words = line.commands().next().filter(|_| line.syntax == Syntax::Plain)?;
    let [program, subcommand, arguments @ ..] = &words[..] else { return None };
    let is_known =
        SUBCOMMANDS.iter().any(|(name, all)| name == program && all.contains(subcommand));
    (is_known && !arguments.iter().any(|word| runs_a_program(word)))
        .then(|| format!("{program} {subcommand}"))
}

fn runs_a_program(argument: &str) -> bool {
    // Git and npm take any abbreviation, Go and npm a single dash, and pnpm `--config.key`.
    let name = argument.trim_start_matches('-').split(['=', '.']).next().unwrap_or_default();
    let is_long_option =
        argument.starts_with("--") || (argument.starts_with('-') && name.len() > 2);
    let abbreviates = |option: &&str| !name.is_empty() && option[2..].starts_with(name);
    argument.starts_with("ext::") || (is_long_option && RUNS_A_PROGRAM.iter().any(abbreviates))
}
