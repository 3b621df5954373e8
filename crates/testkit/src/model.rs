//! A server on loopback that plays a script in any protocol, and refuses what real ones refuse.

use std::collections::HashMap;
use std::io;
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

use crate::{Protocol, Reply, Request};

/// The server. Each request gets the script's next reply, and the last reply repeats.
///
/// A word in a model's name makes it pickier:
///
/// | Word | It refuses |
/// |---|---|
/// | `reasoner` | a temperature, and Chat Completions' `max_tokens` |
/// | `short` | an output cap above 8,192 |
/// | `blind` | images |
/// | `freehand` | a schema |
/// | `streamer` | to reply in one piece |
/// | `deepseek` | beside tools, a turn without `reasoning_content` |
/// | `older` | levels of thinking, where it wants a budget |
#[derive(Clone)]
pub struct Model {
    /// Its base address, for every protocol.
    pub url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    script: Vec<Reply>,
    requests: Vec<Request>,
    pages: HashMap<String, Value>,
}

impl Model {
    /// Starts a server that plays `script`.
    pub fn start(script: impl Into<Vec<Reply>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let model = Self { url, state: Arc::default() };
        model.play(script);
        let server = model.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                // A client may hang up at any point, and tests kill some.
                thread::spawn(move || server.serve(stream).ok());
            }
        });
        model
    }

    /// Starts another script, and forgets the requests so far.
    pub fn play(&self, script: impl Into<Vec<Reply>>) {
        let mut state = self.state.lock().unwrap();
        (state.script, state.requests) = (script.into(), Vec::new());
    }

    /// Answers a `GET` of `path` (such as `/v1/models`, with or without a query) with `page`.
    pub fn publish(&self, path: &str, page: Value) {
        self.state.lock().unwrap().pages.insert(path.to_owned(), page);
    }

    /// The requests for a reply since the script started.
    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    /// The last message of the last request: what the model was told most recently.
    pub fn heard(&self) -> String {
        self.requests().last().expect("a request was made").last_message()
    }

    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        let request = Request::read(&mut stream)?;
        let reply = match Protocol::at(&request.path).filter(|_| !request.body.is_null()) {
            Some(protocol) => self.next_reply(protocol, &request),
            None => self.page(&request.path),
        };
        reply.send(&request, &mut stream)
    }

    /// A request that is refused takes its place in the script all the same.
    fn next_reply(&self, protocol: Protocol, request: &Request) -> Reply {
        let fault = request.fault();
        let State { script, requests, .. } = &mut *self.state.lock().unwrap();
        requests.push(request.clone());
        match fault {
            Some(fault) => Reply::Http(400, "", protocol.error(&fault).to_string()),
            None => script[requests.len().min(script.len()) - 1].clone(),
        }
    }

    fn page(&self, path: &str) -> Reply {
        let pages = &self.state.lock().unwrap().pages;
        match pages.get(path).or_else(|| pages.get(path.split_once('?')?.0)) {
            Some(page) => Reply::Http(200, "", page.to_string()),
            None => Reply::Http(404, "", json!({"error": {"message": "Not Found"}}).to_string()),
        }
    }
}
