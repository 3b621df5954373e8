//! Recognises lines that only read, so that they can run side by side.
//!
//! Such a line runs with the workspace read-only. A mistake here makes a command fail, no more.

use super::line::{Line, Syntax, git_subcommand, operands};

/// Programs that no option makes write a file.
const READERS: &[&str] = &[
    "[",
    "basename",
    "cat",
    "cd",
    "cksum",
    "cmp",
    "column",
    "comm",
    "cut",
    "date",
    "df",
    "diff",
    "dirname",
    "du",
    "echo",
    "egrep",
    "false",
    "fgrep",
    "fold",
    "grep",
    "head",
    "hexdump",
    "id",
    "join",
    "jq",
    "ls",
    "md5sum",
    "nl",
    "od",
    "paste",
    "printf",
    "pwd",
    "readlink",
    "realpath",
    "rev",
    "seq",
    "sha1sum",
    "sha256sum",
    "sleep",
    "stat",
    "tac",
    "tail",
    "test",
    "tr",
    "true",
    "uname",
    "wc",
    "which",
    "whoami",
];

const GIT_READERS: &[&str] =
    &["blame", "diff", "grep", "log", "ls-files", "ls-tree", "rev-parse", "show", "status"];

pub(crate) fn only_reads(line: &Line) -> bool {
    line.syntax <= Syntax::Composed && line.commands().all(|words| command_only_reads(&words))
}

pub(super) fn command_only_reads(words: &[&str]) -> bool {
    let [program, arguments @ ..] = words else { return true };
    let lacks = |starts: &[&str]| {
        !arguments.iter().any(|word| starts.iter().any(|start| word.starts_with(start)))
    };
    let lacks_short = |letter: char| {
        let is_short = |word: &str| word.starts_with('-') && !word.starts_with("--");
        !arguments.iter().any(|word| is_short(word) && word.contains(letter))
    };
    match *program {
        "find" => lacks(&["-delete", "-exec", "-ok", "-fprint", "-fls"]),
        "git" => {
            let subcommand = git_subcommand(arguments).first();
            subcommand.is_some_and(|name| GIT_READERS.contains(name)) && lacks(&["--output"])
        }
        "rg" => lacks(&["--pre"]),
        "sed" => matches!(arguments, ["-n", script, files @ ..]
            if prints_lines(script) && operands(files).len() == files.len()),
        "sort" | "tree" => lacks_short('o') && lacks(&["--o"]),
        // A second operand is the file to write.
        "uniq" => operands(arguments).len() <= 1 && !arguments.contains(&"-"),
        _ => READERS.contains(program),
    }
}

/// A sed script such as `10,20p`.
fn prints_lines(script: &str) -> bool {
    let is_range = |range: &str| range.chars().all(|c| c.is_ascii_digit() || c == ',' || c == '$');
    script.strip_suffix('p').is_some_and(is_range)
}
