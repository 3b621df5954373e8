//! The binary on an emulated terminal.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::thread;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::{Senota, eventually};

const ROWS: u16 = 120;
const COLUMNS: u16 = 160;

/// A terminal with Senota running in it.
pub struct Pty {
    child: Box<dyn Child + Send + Sync>,
    _master: Box<dyn MasterPty + Send>,
    shared: Arc<Mutex<Shared>>,
}

struct Shared {
    emulator: vt100::Parser,
    keyboard: Box<dyn Write + Send>,
    raw: Vec<u8>,
}

impl Pty {
    pub(crate) fn start(senota: &Senota, arguments: &[&str]) -> Self {
        let size = PtySize { rows: ROWS, cols: COLUMNS, ..PtySize::default() };
        let pair = native_pty_system().openpty(size).unwrap();
        let mut command = CommandBuilder::new(&senota.binary);
        command.args(arguments);
        command.cwd(&senota.work);
        command.env_clear();
        command.env("TERM", "xterm-256color");
        for (name, value) in &senota.environment {
            command.env(name, value);
        }
        let child = pair.slave.spawn_command(command).unwrap();

        let (emulator, keyboard) = (
            vt100::Parser::new(ROWS.try_into().unwrap(), COLUMNS.try_into().unwrap(), 0),
            pair.master.take_writer().unwrap(),
        );
        let shared = Arc::new(Mutex::new(Shared { emulator, keyboard, raw: Vec::new() }));
        let (mut reader, terminal) = (pair.master.try_clone_reader().unwrap(), Arc::clone(&shared));
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                terminal.lock().unwrap().receive(&buffer[..length]);
            }
        });
        Self { child, _master: pair.master, shared }
    }

    /// The text on the screen.
    pub fn screen(&self) -> String {
        self.shared.lock().unwrap().emulator.screen().contents()
    }

    /// All that the program wrote, escape sequences included.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.shared.lock().unwrap().raw).into_owned()
    }

    /// Waits until `text` is on the screen.
    #[track_caller]
    pub fn expect(&self, text: &str) {
        assert!(eventually(|| self.screen().contains(text)), "no {text:?} in:\n{}", self.screen());
    }

    /// Waits until the cursor is on a line that contains `prompt`, and types `keys`.
    #[track_caller]
    pub fn answer(&self, prompt: &str, keys: &str) {
        let is_asking = || self.shared.lock().unwrap().cursor_line().contains(prompt);
        assert!(eventually(is_asking), "not asked {prompt:?} in:\n{}", self.screen());
        let row = self.shared.lock().unwrap().emulator.screen().cursor_position().0;
        self.press(keys);
        // So that the next answer cannot go to this same prompt.
        if keys.ends_with('\r') {
            let has_moved =
                || self.shared.lock().unwrap().emulator.screen().cursor_position().0 != row;
            assert!(eventually(|| has_moved() || !is_asking()), "{keys:?} was not taken");
        }
    }

    /// Types `keys` now.
    pub fn press(&self, keys: &str) {
        self.shared.lock().unwrap().keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// Waits for the end, and asserts the exit status.
    #[track_caller]
    pub fn exits(&mut self, code: u32) {
        let has_ended = eventually(|| self.child.try_wait().unwrap().is_some());
        assert!(has_ended, "still running:\n{}", self.screen());
        assert_eq!(self.child.wait().unwrap().exit_code(), code, "{}", self.screen());
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = self.child.kill();
        }
    }
}

impl Shared {
    fn receive(&mut self, bytes: &[u8]) {
        for byte in bytes {
            self.raw.push(*byte);
            self.emulator.process(&[*byte]);
            // Line editors ask where the cursor is, and wait to be told.
            if self.raw.ends_with(b"\x1b[6n") {
                let (row, column) = self.emulator.screen().cursor_position();
                let _ = write!(self.keyboard, "\x1b[{};{}R", row + 1, column + 1);
            }
        }
    }

    fn cursor_line(&self) -> String {
        let screen = self.emulator.screen();
        screen.rows(0, COLUMNS).nth(screen.cursor_position().0.into()).unwrap_or_default()
    }
}
