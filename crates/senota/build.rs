//! Lays the binary out so that less of it is loaded and kept.

use std::env;
use std::process::Command;

const FIRST_GLIBC_THAT_CAN: (u32, u32) = (2, 36);

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is_native = env::var_os("HOST") == env::var_os("TARGET");
    if is_native && glibc().is_some_and(|version| version >= FIRST_GLIBC_THAT_CAN) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
    let variable = |name| env::var(name).unwrap_or_default();
    // Not every linker reads scripts, but this target's own does.
    let has_usual_linker = variable("TARGET") == "x86_64-unknown-linux-gnu"
        && variable("RUSTC_LINKER").is_empty()
        && !variable("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if has_usual_linker && variable("PROFILE") == "release" {
        println!("cargo::rerun-if-changed=hot.ld");
        println!("cargo::rustc-link-arg-bins=-T{}/hot.ld", variable("CARGO_MANIFEST_DIR"));
    }
}

fn glibc() -> Option<(u32, u32)> {
    let output = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    let mut numbers = text.strip_prefix("glibc ")?.trim().split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}
