//! Runs real commands in real sandboxes.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]
#![cfg_attr(not(target_os = "linux"), allow(unused))]

/// Lists test functions by name.
macro_rules! cases {
    ($($test:ident),* $(,)?) => {
        pub(crate) const CASES: &[crate::harness::Case] = &[$((stringify!($test), $test)),*];
    };
}

#[cfg(target_os = "linux")]
mod cargo;
#[cfg(target_os = "linux")]
mod files;
#[cfg(target_os = "linux")]
mod git;
#[cfg(target_os = "linux")]
mod harness;
#[cfg(target_os = "linux")]
mod kernels;
#[cfg(target_os = "linux")]
mod lifetime;
#[cfg(target_os = "linux")]
mod network;
#[cfg(target_os = "linux")]
mod privacy;
#[cfg(target_os = "linux")]
mod probe;
#[cfg(target_os = "linux")]
mod running;
#[cfg(target_os = "linux")]
mod world;

fn main() {
    senota_sandbox::run_if_helper();
    #[cfg(target_os = "linux")]
    {
        probe::run_if_asked();
        harness::run();
    }
}
