//! The access without which a well-known command cannot work.
//!
//! Asking for it at once saves a failed first try. It is still the operator who grants it.

use senota_sandbox::Access;

use super::line::{Line, Syntax, git_subcommand, operands};

/// Never the host. Nor the network for `curl` and its like, which may only want the loopback.
pub(crate) fn needed_by(line: &Line) -> Access {
    let mut access = Access::default();
    for words in line.commands() {
        let [program, arguments @ ..] = without_wrappers(&words) else { continue };
        let program = program.rsplit('/').next().unwrap_or(program);
        let has = |options: &[&str]| arguments.iter().any(|word| options.contains(word));
        if has(&["--help"]) {
            continue;
        }
        if program == "git" {
            let arguments = git_subcommand(arguments);
            access.git |= writes_repository(arguments);
            access.network |= reaches_remote(&operands(arguments));
        } else if !has(&["--offline", "--no-index"]) {
            access.network |= fetches_packages(program, &operands(arguments));
        }
    }
    access
}

/// Whether the shell starts nothing but git, and writes no file itself.
pub(crate) fn is_only_git(line: &Line) -> bool {
    line.syntax <= Syntax::Composed && line.commands().all(|words| words.first() == Some(&"git"))
}

/// The command itself, after keywords, variable assignments and programs that only start another.
pub(super) fn without_wrappers<'a, 'b>(mut words: &'a [&'b str]) -> &'a [&'b str] {
    loop {
        words = match words {
            ["if" | "then" | "else" | "do" | "!" | "{" | "env" | "time" | "exec", rest @ ..]
            | ["timeout", _, rest @ ..] => rest,
            [assignment, rest @ ..] if assignment.contains('=') => rest,
            [python, "-m", ..] if python.contains("python") => &words[2..],
            _ => return words,
        };
    }
}

fn writes_repository(arguments: &[&str]) -> bool {
    let has = |options: &[&str]| arguments.iter().any(|word| options.contains(word));
    match operands(arguments)[..] {
        ["stash", "list" | "show", ..] => false,
        [
            "add" | "am" | "checkout" | "cherry-pick" | "clone" | "commit" | "fetch" | "gc"
            | "init" | "merge" | "mv" | "pull" | "push" | "rebase" | "reset" | "restore" | "revert"
            | "rm" | "stash" | "switch" | "update-index" | "update-ref",
            ..,
        ]
        | ["remote", "add" | "remove" | "rm" | "rename" | "set-url" | "update" | "prune", ..]
        | ["submodule", "add" | "init" | "update" | "sync" | "deinit", ..]
        | ["worktree", "add" | "move" | "prune" | "remove", ..] => true,
        ["branch" | "tag", _, ..] => {
            !has(&["-l", "--list", "--contains", "--merged", "--no-merged", "--points-at"])
        }
        ["config", _, _, ..] => !has(&["get", "--get", "--get-all", "--get-regexp", "--global"]),
        ["config", _] => has(&["--unset", "--unset-all"]),
        ["apply", ..] => has(&["--index", "--cached", "--3way"]),
        _ => false,
    }
}

fn reaches_remote(git_operands: &[&str]) -> bool {
    matches!(
        git_operands,
        ["clone" | "fetch" | "ls-remote" | "pull" | "push", ..]
            | ["remote", "update" | "prune", ..]
            | ["submodule", "add" | "update", ..]
    )
}

fn fetches_packages(program: &str, operands: &[&str]) -> bool {
    // `pip3.12` is pip, and the `+nightly` of `cargo +nightly add` is no subcommand.
    let program = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let operands = &operands[usize::from(operands.first().is_some_and(|w| w.starts_with('+')))..];
    matches!(
        (program, operands),
        ("cargo", ["add" | "fetch" | "update" | "install" | "search" | "info" | "vendor", ..])
            | ("npm" | "pnpm" | "yarn" | "bun", ["install" | "i" | "ci" | "add" | "update", ..])
            | ("pip" | "pipx", ["install" | "download", ..])
            | ("uv", ["add" | "sync" | "lock", ..] | ["pip", "install" | "sync" | "compile", ..])
            | ("poetry" | "pipenv" | "pdm", ["add" | "install" | "update" | "lock", ..])
            | ("go", ["get" | "install", ..] | ["mod", "download" | "tidy", ..])
            | ("gem" | "bundle" | "composer", ["install" | "update" | "add" | "require", ..])
    )
}
