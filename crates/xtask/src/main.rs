//! The project's chores, run as `cargo xtask`.

use std::error::Error;
use std::process::{Command, ExitCode};
use std::{env, fs};

const USAGE: &str = "\
cargo xtask test [ARGS]   run every test; ARGS go to `cargo test`
cargo xtask lint          run rustfmt, Clippy and rustdoc, with warnings denied
cargo xtask order         trace what a start runs, for the linker; needs Valgrind";

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let done = match arguments.split_first() {
        Some((task, rest)) if task == "test" => test(rest),
        Some((task, [])) if task == "lint" => lint(),
        Some((task, [])) if task == "order" => order(),
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    match done {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// The tests fetch the smallest built-in model themselves, and start their own servers.
fn test(arguments: &[String]) -> Result<(), Box<dyn Error>> {
    // A model's threads spin while they wait, which starves the tests that run beside it.
    run(cargo("test --workspace --locked --no-fail-fast")
        .args(arguments)
        .env("CANDLE_NUM_THREADS", "1"))
}

fn lint() -> Result<(), Box<dyn Error>> {
    run(&mut cargo("fmt --all --check"))?;
    run(&mut cargo("clippy --workspace --all-targets --locked -- --deny warnings"))?;
    // The fuzzer is a workspace of its own.
    run(&mut cargo("fmt --manifest-path fuzz/Cargo.toml --check"))?;
    run(&mut cargo(
        "clippy --manifest-path fuzz/Cargo.toml --target-dir target --locked -- --deny warnings",
    ))?;
    run(cargo("doc --workspace --no-deps --locked").env("RUSTDOCFLAGS", "--deny warnings"))
}

fn order() -> Result<(), Box<dyn Error>> {
    const TRACED: &str = "target/hot.ld";
    const SCRIPT: &str = "crates/senota/hot.ld";
    // Valgrind names only the functions in the usual section.
    fs::write(SCRIPT, "/* `cargo xtask order` did not finish. */\n")?;
    run(&mut cargo("rustc --release --locked --package senota --bin senota -- -C strip=none"))?;
    run(cargo("run --package senota-testkit --example hot_code target/release/senota")
        .stdout(fs::File::create(TRACED)?))?;
    Ok(fs::rename(TRACED, SCRIPT)?)
}

fn cargo(arguments: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.args(arguments.split(' '));
    // `cargo run` describes this package in variables that build scripts watch. Passed on, they
    // would rebuild those crates each time one switches between `cargo` and `cargo xtask`.
    for (name, _) in env::vars_os() {
        if name
            .to_str()
            .is_some_and(|n| n.starts_with("CARGO_PKG_") || n.starts_with("CARGO_MANIFEST_"))
        {
            command.env_remove(name);
        }
    }
    command
}

fn run(command: &mut Command) -> Result<(), Box<dyn Error>> {
    if command.status()?.success() {
        return Ok(());
    }
    let arguments: Vec<_> = command.get_args().map(|argument| argument.to_string_lossy()).collect();
    Err(format!("`cargo {}` failed", arguments.join(" ")).into())
}
