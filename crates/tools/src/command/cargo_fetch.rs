//! `cargo add` and `cargo update` fetch only the index, so the next build would need approval too.

use super::access::without_wrappers;
use super::line::{Line, operands};

/// `command`, going on with `cargo fetch`, if it leaves crates to fetch and can safely go on.
pub(crate) fn appended_to(command: &str, line: &Line) -> Option<String> {
    let mut fetch = None;
    for words in line.commands() {
        match without_wrappers(&words) {
            ["cargo", arguments @ ..] => match subcommand(arguments) {
                Some("add" | "update") => fetch = fetch_for(arguments).or(fetch),
                Some("fetch") => fetch = None,
                _ => {}
            },
            // The fetch would be for another project.
            ["cd" | "popd" | "pushd", ..] => fetch = None,
            _ => {}
        }
    }
    let (fetch, command) = (fetch?, command.trim_end());
    let extended = format!("{command} && {}", fetch.join(" "));
    // A comment or a here-document would swallow it, and a subshell may have been elsewhere.
    let goes_on = !command.ends_with([';', '&', '|', '\\'])
        && !command.contains('(')
        && Line::parse(&extended).commands().skip(line.commands().count()).eq([fetch]);
    goes_on.then_some(extended)
}

fn subcommand<'a>(arguments: &[&'a str]) -> Option<&'a str> {
    operands(arguments).into_iter().find(|word| !word.starts_with('+'))
}

/// The fetch with the same toolchain and manifest.
fn fetch_for<'a>(arguments: &[&'a str]) -> Option<Vec<&'a str>> {
    let mut fetch = vec!["cargo"];
    fetch.extend(arguments.first().filter(|word| word.starts_with('+')));
    fetch.push("fetch");
    for (index, word) in arguments.iter().enumerate() {
        match *word {
            "--dry-run" | "-n" | "--help" | "-h" | "--offline" | "--frozen" => return None,
            "--manifest-path" => fetch.extend(arguments.get(index..=index + 1)?),
            _ if word.starts_with("--manifest-path=") => fetch.push(word),
            _ => {}
        }
    }
    let needs_no_quotes =
        |word: &&str| word.chars().all(|c| c.is_alphanumeric() || "+-./=_".contains(c));
    fetch.iter().all(needs_no_quotes).then_some(fetch)
}
