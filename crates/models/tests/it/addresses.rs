//! Where requests go, and with which headers.

use senota_testkit::Protocol::{self, Anthropic, Chat, Gemini, Ollama, Responses};
use senota_testkit::{Reply, assert_lacks, say};

use crate::{Talk, endpoint};

#[test]
fn an_address_works_as_people_paste_it() {
    let gemini = "/v1beta/models/m:generateContent";
    for (protocol, pasted, path) in [
        (Chat, vec!["", "/v1/", "/v1/chat/completions"], "/v1/chat/completions"),
        (Chat, vec!["/v1?api-version=1"], "/v1/chat/completions?api-version=1"),
        (Responses, vec!["/", "/v1", "/v1/responses", "/v1/chat/completions"], "/v1/responses"),
        (Anthropic, vec!["", "/v1", "/v1/messages/"], "/v1/messages"),
        (Gemini, vec!["", "/v1beta", "/v1beta/models", "/v1beta/models/x:generateContent"], gemini),
        (Ollama, vec!["", "/v1", "/api", "/api/chat", "/v1/chat/completions"], "/api/chat"),
    ] {
        for pasted in pasted {
            let mut talk = Talk { stream: false, ..Talk::new(protocol, "p/m", [say("Hi")]) };
            talk.connect(endpoint(protocol, "p", &talk.server.url.replace("/v1", pasted)));
            talk.step();
            assert_eq!(talk.sent().path, path, "{pasted}");
        }
    }
}

#[test]
fn a_models_name_stays_one_segment_of_geminis_address() {
    for (name, segment) in [("models/m", "m"), ("../a?b=c#d %2F", "..%2Fa%3Fb=c%23d%20%252F")] {
        let mut talk = Talk::new(Gemini, &format!("p/{name}"), [say("Hi")]);
        talk.step();
        assert_eq!(talk.sent().path, format!("/v1/models/{segment}:streamGenerateContent?alt=sse"));
    }
}

#[test]
fn the_key_and_the_users_headers_are_sent_and_never_quoted() {
    let echo = Reply::Computed(|request| {
        let quoted = format!("{:?}, that is a-secret-of-the-gateway", request.headers);
        Reply::Http(401, "", request.protocol().error(&quoted).to_string())
    });
    for protocol in Protocol::ALL {
        let mut talk = Talk::new(protocol, "p/m", [echo.clone()]);
        let mut endpoint = endpoint(protocol, "p", &talk.server.url);
        endpoint.headers.push(("X-Gateway".to_owned(), "Token a-secret-of-the-gateway".into()));
        talk.connect(endpoint);

        let error = format!("{:?}", talk.ask().unwrap_err());

        assert_lacks(&error, "the-key-of");
        assert_lacks(&error, "a-secret-of");
        let (name, value) = match protocol {
            Anthropic => ("x-api-key", "the-key-of-the-test"),
            Gemini => ("x-goog-api-key", "the-key-of-the-test"),
            _ => ("authorization", "Bearer the-key-of-the-test"),
        };
        let headers = talk.sent().headers;
        assert_eq!(
            (&*headers[name], &*headers["x-gateway"]),
            (value, "Token a-secret-of-the-gateway")
        );
    }
}

#[test]
fn a_header_cannot_start_another() {
    let mut endpoint = endpoint(Chat, "p", "http://127.0.0.1/v1");
    endpoint.headers.push(("X-One".to_owned(), "1\r\nX-Two: 2".into()));
    assert_lacks(&senota_models::connect(endpoint).err().unwrap().to_string(), "X-Two");
}
