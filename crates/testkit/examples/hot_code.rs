//! Prints a linker script that puts side by side the functions that every start runs.
//!
//! The kernel maps code 64 kB at a time, so scattered functions cost far more memory and time than
//! their size. `cargo xtask order` runs this on a binary with symbols. It needs Valgrind.

use std::collections::HashSet;
use std::error::Error;
use std::os::unix::fs::PermissionsExt;
use std::{env, fs};

use senota_testkit::{Senota, call, say};
use serde_json::json;

/// The `17h`, 16 digits and `E` that end a Rust symbol, and change with every build.
const HASH_BYTES: usize = 20;

fn main() -> Result<(), Box<dyn Error>> {
    let binary = fs::canonicalize(env::args().nth(1).ok_or("name the binary")?)?;
    let scratch = tempfile::tempdir()?;
    let (traced, trace) = (scratch.path().join("senota"), scratch.path().join("trace"));
    let options = "-q --tool=callgrind --demangle=no --compress-strings=no --separate-recs=1";
    fs::write(
        &traced,
        format!(
            "#!/bin/sh\nexec valgrind {options} --callgrind-out-file=\"$TRACE\" \"$BINARY\" \"$@\"\n"
        ),
    )?;
    fs::set_permissions(&traced, fs::Permissions::from_mode(0o700))?;
    let script = [call("read_file", json!({"path": "a.txt"})), say("It is short.")];
    let mut senota = Senota::new(&traced.to_string_lossy(), script);
    senota.set("TRACE", &trace);
    senota.set("BINARY", &binary);
    senota.write("a.txt", "Hello.\n");

    let idle = |senota: &Senota| {
        let daemon = senota.daemon();
        daemon.master.raw("GET", "/ready", &[], b"").is(200);
        std::thread::sleep(std::time::Duration::from_secs(3));
        daemon.terminate();
        daemon.wait();
    };
    let turn = |senota: &Senota| drop(senota.run(&["chat", "Read a.txt"]).exits(0));
    let mut seen = HashSet::new();
    println!("/* Written by `cargo xtask order`. A name that is gone does no harm. */");
    println!("SECTIONS {{ .text.hot : {{");
    for run in [idle, idle, turn] {
        run(&senota);
        let trace = fs::read_to_string(&trace)?;
        let mut patterns = own_functions(&trace, &binary.to_string_lossy());
        patterns.retain(|pattern| seen.insert(pattern.clone()));
        patterns.sort();
        println!("*(\n{}\n)", patterns.join("\n"));
    }
    println!("}} }} INSERT BEFORE .text;");
    Ok(())
}

/// A pattern for the section of each function of `binary` that ran.
fn own_functions(trace: &str, binary: &str) -> Vec<String> {
    let (mut object, mut patterns) = ("", Vec::new());
    for line in trace.lines() {
        object = line.strip_prefix("ob=").unwrap_or(object);
        let Some(name) = line.strip_prefix("fn=").filter(|_| object == binary) else { continue };
        if name.contains([' ', '(']) || name.starts_with("0x") {
            continue;
        }
        let is_rust = name.starts_with("_ZN") && name.len() > HASH_BYTES;
        let stem =
            if is_rust { format!("{}17h*", &name[..name.len() - HASH_BYTES]) } else { name.into() };
        patterns.push(format!(".text.{stem}"));
    }
    patterns
}
