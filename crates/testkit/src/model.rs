//! A Chat Completions server on loopback that plays a script, and refuses what real servers refuse.

use std::collections::HashMap;
use std::io::{self, Read};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use serde_json::{Value, json};

use crate::Reply;

/// The server. Each request gets the script's next reply, and the last reply repeats.
#[derive(Clone)]
pub struct Model {
    /// Its base address.
    pub url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    script: Vec<Reply>,
    requests: Vec<Request>,
}

/// A request that the server got.
#[derive(Clone, Debug)]
pub struct Request {
    /// Its path and query.
    pub path: String,
    /// Its headers, by lowercase name.
    pub headers: HashMap<String, String>,
    /// Its body.
    pub body: Value,
    /// When it came.
    pub arrived: Instant,
}

impl Model {
    pub(crate) fn start(script: Vec<Reply>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let model =
            Self { url, state: Arc::new(Mutex::new(State { script, requests: Vec::new() })) };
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
        *self.state.lock().unwrap() = State { script: script.into(), requests: Vec::new() };
    }

    /// The requests since the script started.
    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    /// The last message of the last request: what the model was told most recently.
    pub fn heard(&self) -> String {
        self.requests().last().expect("a request was made").last_message()
    }

    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        let request = read_request(&mut stream)?;
        let reply = {
            let State { script, requests } = &mut *self.state.lock().unwrap();
            requests.push(request.clone());
            script[requests.len().min(script.len()) - 1].clone()
        };
        let reply = match (request.fault(), reply) {
            (Some(fault), _) => {
                Reply::Http(400, "", json!({"error": {"message": fault}}).to_string())
            }
            (None, Reply::Computed(compute)) => compute(&request),
            (None, reply) => reply,
        };
        reply.send(&request, &mut stream)
    }
}

impl Request {
    /// Its messages, the system's first.
    pub fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().map_or(&[], Vec::as_slice)
    }

    /// Its system text.
    pub fn system(&self) -> &str {
        self.messages()[0]["content"].as_str().unwrap()
    }

    /// The text of its last message, without the time that may open it.
    pub fn last_message(&self) -> String {
        let text = self.messages().last().unwrap()["content"].as_str().unwrap();
        let after_time =
            text.strip_prefix("<time>").and_then(|text| text.split_once("</time>\n\n"));
        after_time.map_or(text, |(_, rest)| rest).to_owned()
    }

    /// What the strictest servers and chat templates would refuse in it.
    fn fault(&self) -> Option<&'static str> {
        let roles = std::iter::once("system").chain(["user", "assistant"].into_iter().cycle());
        let (messages, fields) = (self.messages(), self.body.as_object()?);
        let is_blank = |m: &Value| m["content"].as_str().is_none_or(|text| text.trim().is_empty());
        if !messages.iter().zip(roles).all(|(message, role)| message["role"] == role) {
            Some("roles must alternate after one system message")
        } else if messages.is_empty() || !messages.len().is_multiple_of(2) {
            Some("the last message must be the user's")
        } else if messages.iter().any(is_blank) {
            Some("a message is empty")
        } else if fields.values().any(Value::is_null) {
            Some("a parameter is null")
        } else if ["n", "stop", "top_p", "tools", "tool_choice"]
            .iter()
            .any(|f| fields.contains_key(*f))
        {
            Some("a parameter is not supported")
        } else if fields.contains_key("stream_options") && self.body["stream"] != true {
            Some("stream_options needs stream")
        } else {
            None
        }
    }
}

fn read_request(stream: &mut TcpStream) -> io::Result<Request> {
    let (mut bytes, mut buffer) = (Vec::new(), [0; 8192]);
    loop {
        match stream.read(&mut buffer)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            length => bytes.extend_from_slice(&buffer[..length]),
        }
        let mut headers = [httparse::EMPTY_HEADER; 32];
        let mut head = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(start) = head.parse(&bytes).unwrap() else { continue };
        let headers: HashMap<_, _> = (head.headers.iter())
            .map(|header| {
                (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into_owned())
            })
            .collect();
        if bytes.len() - start == headers["content-length"].parse::<usize>().unwrap() {
            let (path, body) =
                (head.path.unwrap().to_owned(), serde_json::from_slice(&bytes[start..])?);
            return Ok(Request { path, headers, body, arrived: Instant::now() });
        }
    }
}
