//! A hub on loopback with one repository, `owner/repo`. Like the real one, it describes a large
//! file in the redirect to its storage.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use senota_inference::Hub;
use serde_json::json;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

pub(crate) const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

/// What goes wrong with one transfer from storage.
#[derive(Clone, Copy)]
pub(crate) enum Fault {
    CloseAfter(usize),
    /// Sends nothing more, until the client hangs up.
    StallAfter(usize),
    IgnoreRange,
    WrongBytes,
    Status(u16),
}

pub(crate) struct MockHub {
    pub(crate) hub: Hub,
    state: Arc<State>,
    _cache: TempDir,
}

struct State {
    files: Vec<String>,
    /// What every file holds.
    content: Vec<u8>,
    faults: Mutex<VecDeque<Fault>>,
    requests: Mutex<Vec<String>>,
}

impl MockHub {
    pub(crate) fn start(files: &[&str], content: Vec<u8>, faults: &[Fault]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let cache = tempfile::tempdir().unwrap();
        let endpoint = format!("http://{}/", listener.local_addr().unwrap());
        let state = Arc::new(State {
            files: files.iter().map(|&file| file.to_owned()).collect(),
            content,
            faults: Mutex::new(faults.iter().copied().collect()),
            requests: Mutex::default(),
        });
        let shared = Arc::clone(&state);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = Arc::clone(&shared);
                std::thread::spawn(move || state.serve(&stream));
            }
        });
        Self { hub: Hub { endpoint, cache: cache.path().to_owned() }, state, _cache: cache }
    }

    /// The requests since the last call, each as its method, path and first byte.
    pub(crate) fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.requests.lock().unwrap())
    }

    /// The file and first byte of each transfer from storage since the last call.
    pub(crate) fn take_transfers(&self) -> Vec<String> {
        let requests = self.take_requests();
        requests.iter().filter_map(|r| r.strip_prefix("GET /storage/")).map(String::from).collect()
    }
}

impl State {
    fn serve(&self, stream: &TcpStream) -> io::Result<()> {
        let lines = BufReader::new(stream).lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let Some((request, _)) = head.first().and_then(|line| line.rsplit_once(' ')) else {
            return Ok(());
        };
        let range = head.iter().find_map(|line| line.strip_prefix("range: bytes="));
        let offset = range.map_or(0, |range| range.trim_end_matches('-').parse().unwrap());
        self.requests.lock().unwrap().push(format!("{request} {offset}"));

        let (_, path) = request.split_once(' ').unwrap();
        let resolved = path.strip_prefix("/owner/repo/resolve/").and_then(|p| p.split_once('/'));
        if path == "/api/models/owner/repo" {
            let siblings: Vec<_> = self.files.iter().map(|f| json!({ "rfilename": f })).collect();
            let body = json!({ "siblings": siblings }).to_string();
            respond(stream, 200, "", body.len(), body.as_bytes())
        } else if let Some((_, file)) = resolved.filter(|r| self.files.iter().any(|f| f == r.1)) {
            let (hash, size) = (hex::encode(Sha256::digest(&self.content)), self.content.len());
            let headers = format!(
                "location: /storage/{file}\r\nx-repo-commit: {COMMIT}\r\n\
                 x-linked-etag: \"{hash}\"\r\nx-linked-size: {size}\r\n"
            );
            respond(stream, 302, &headers, 0, b"")
        } else if path.starts_with("/storage/") {
            self.transfer(stream, offset)
        } else {
            respond(stream, if path.contains("/owner/repo") { 404 } else { 401 }, "", 0, b"")
        }
    }

    fn transfer(&self, mut stream: &TcpStream, offset: usize) -> io::Result<()> {
        let fault = self.faults.lock().unwrap().pop_front();
        let (status, rest) = (if offset == 0 { 200 } else { 206 }, &self.content[offset..]);
        match fault {
            None => respond(stream, status, "", rest.len(), rest),
            Some(Fault::CloseAfter(n)) => respond(stream, status, "", rest.len(), &rest[..n]),
            Some(Fault::StallAfter(n)) => {
                respond(stream, status, "", rest.len(), &rest[..n])?;
                io::copy(&mut stream, &mut io::sink()).map(drop)
            }
            Some(Fault::IgnoreRange) => respond(stream, 200, "", self.content.len(), &self.content),
            Some(Fault::WrongBytes) => {
                respond(stream, status, "", rest.len(), &vec![0; rest.len()])
            }
            Some(Fault::Status(status)) => respond(stream, status, "", 0, b""),
        }
    }
}

fn respond(
    mut stream: &TcpStream,
    status: u16,
    headers: &str,
    length: usize,
    body: &[u8],
) -> io::Result<()> {
    let headers = format!("{headers}content-length: {length}\r\nconnection: close\r\n");
    stream.write_all(format!("HTTP/1.1 {status} -\r\n{headers}\r\n").as_bytes())?;
    stream.write_all(body)
}
