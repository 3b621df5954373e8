//! Every route, asked by every kind of caller.

use std::collections::BTreeSet;

use senota_testkit::{Api, Daemon};
use serde_json::{Value, json};

use self::Who::{Admin, Master, Nobody, Owner, Stranger};
use crate::{NOTE, QUESTION, obliging, senota, text};

/// `Stranger` and `Owner` are normal tokens, and `Owner` made the session that a row names.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Who {
    Nobody,
    Stranger,
    Owner,
    Admin,
    Master,
}

/// Each operation, a request for it that succeeds, and the least caller for whom it does.
#[rustfmt::skip]
const TABLE: &[(&str, &str, &str, Who)] = &[
    ("GetOpenApi", "GET /openapi.json", "", Stranger),
    ("GetCaller", "GET /me", "", Stranger),
    ("GetDaemon", "GET /daemon", "", Admin),
    ("CheckModel", "POST /models/check", "", Admin),
    ("GetSettings", "GET /settings", "", Admin),
    ("UpdateSettings", "PATCH /settings", r#"{"settings": {"budget": {"day_usd": 40}}}"#, Master),
    ("ListProviders", "GET /providers", "", Admin),
    ("AddProvider", "POST /providers", r#"{"name": "spare", "settings": {"based_on": "ollama"}}"#, Master),
    ("GetProvider", "GET /providers/test", "", Admin),
    ("UpdateProvider", "PATCH /providers/spare", r#"{"settings": {"timeout_s": 5}}"#, Master),
    ("RenameProvider", "POST /providers/spare/rename", r#"{"to": "other"}"#, Master),
    ("RemoveProvider", "DELETE /providers/other", "", Master),
    ("TestProvider", "POST /providers/test/test", "", Admin),
    ("ListModels", "GET /models?provider=test", "", Admin),
    ("UpdateModel", "PATCH /models", r#"{"model": "test/n", "settings": {"group": "g"}}"#, Master),
    ("ProbeModel", "POST /models/probe", r#"{"model": "test/n"}"#, Master),
    ("PullModel", "POST /models/pull", r#"{"model": "builtin/nothing"}"#, Master),
    ("GetUsage", "GET /usage?by=model", "", Admin),
    ("ListTokens", "GET /tokens", "", Master),
    ("CreateToken", "POST /tokens", r#"{"name": "more"}"#, Master),
    ("UpdateToken", "PATCH /tokens/$token", r#"{"level": "admin"}"#, Master),
    ("RevokeToken", "DELETE /tokens/$token", "", Master),
    ("ListSessions", "GET /sessions", "", Stranger),
    ("CreateSession", "POST /sessions", "", Stranger),
    ("GetSession", "GET /sessions/$answered", "", Owner),
    ("UpdateSession", "PATCH /sessions/$answered", r#"{"title": "new"}"#, Owner),
    ("EraseSession", "DELETE /sessions/$answered?confirm=$answered", "", Master),
    ("ArchiveSession", "POST /sessions/$answered/archive", "", Owner),
    ("RestoreSession", "POST /sessions/$answered/restore", "", Owner),
    ("ForkSession", "POST /sessions/$answered/fork", "", Owner),
    ("AddParticipant", "PUT /sessions/$answered/participants/client:$token", "", Owner),
    ("RemoveParticipant", "DELETE /sessions/$answered/participants/persona:Agent", "", Owner),
    ("SetDelivery", "PUT /sessions/$answered/delivery", r#"{"holder": null}"#, Owner),
    ("AddReference", "PUT /sessions/$answered/references/$waiting", "", Master),
    ("RemoveReference", "DELETE /sessions/$answered/references/$waiting", "", Master),
    ("SearchSessions", "GET /search?query=hello&session=$answered", "", Owner),
    ("ListRecentMessages", "GET /recent-messages", "", Admin),
    ("ListEvents", "GET /sessions/$answered/events", "", Owner),
    ("GetArtifact", "GET /artifacts/$artifact", "", Admin),
    ("DescribeArtifact", "GET /artifacts/$artifact/record", "", Admin),
    ("ExportSession", "GET /sessions/$answered/export?format=markdown", "", Admin),
    ("ImportSession", "POST /imports", r#"{"path": "/dev/null"}"#, Master),
    ("VerifyStore", "POST /verify", "", Admin),
    ("CreateBackup", "POST /backups", r#"{"path": "/dev/null"}"#, Master),
    ("Prune", "POST /prune", "", Master),
    ("ListChanges", "GET /sessions/$answered/changes", "", Admin),
    ("UndoTurn", "POST /sessions/$answered/undo", "", Admin),
    ("SendMessage", "POST /sessions/$answered/messages", r#"{"text": "more"}"#, Owner),
    ("GetTicket", "GET /sessions/$answered/tickets/$ticket", "", Owner),
    ("CancelTurn", "POST /sessions/$waiting/cancel", "", Owner),
    ("ResumeTurn", "POST /sessions/$waiting/resume", "", Admin),
    ("Regenerate", "POST /sessions/$answered/regenerate", "", Owner),
    ("DecideApproval", "POST /sessions/$waiting/approvals/$call", r#"{"decision": "once"}"#, Admin),
    ("ListRules", "GET /rules", "", Admin),
    ("RevokeRule", "DELETE /rules/$rule", "", Admin),
    ("ListDeliveries", "GET /deliveries?session=$answered", "", Owner),
    ("ConfirmDelivery", "DELETE /deliveries/1", "", Stranger),
    ("ListPersonas", "GET /personas", "", Stranger),
    ("CreatePersona", "POST /personas", r#"{"name": "New"}"#, Master),
    ("GetPersona", "GET /personas/Agent", "", Admin),
    ("UpdatePersona", "PATCH /personas/$persona", r#"{"tools": ["all"]}"#, Master),
    ("RemovePersona", "DELETE /personas/$persona", "", Master),
    ("PairPersona", "PUT /personas/$persona/partners/Agent", "", Master),
    ("UnpairPersona", "DELETE /personas/$persona/partners/Agent", "", Master),
    ("OpenMainSession", "POST /personas/Agent/main-session", "", Admin),
    ("ListPersonaFiles", "GET /personas/$persona/files", "", Admin),
    ("GetPersonaFile", "GET /personas/$persona/files/a.md", "", Admin),
    ("WritePersonaFile", "PUT /personas/$persona/files/a.md", r#"{"text": "b"}"#, Admin),
    ("RemovePersonaFile", "DELETE /personas/$persona/files/a.md", "", Admin),
    ("ListRevisions", "GET /personas/$persona/revisions", "", Admin),
    ("RevertRevision", "POST /personas/$persona/revisions/$revision/revert", "", Admin),
    ("ListSchedules", "GET /schedules?session=$answered", "", Owner),
    ("CreateSchedule", "POST /schedules", r#"{"session": "$answered", "message": "m", "in": "1h"}"#, Owner),
    ("GetSchedule", "GET /schedules/$schedule", "", Owner),
    ("PauseSchedule", "POST /schedules/$schedule/pause", "", Owner),
    ("ResumeSchedule", "POST /schedules/$schedule/resume", "", Owner),
    ("CancelSchedule", "POST /schedules/$schedule/cancel", "", Owner),
    ("ListFirings", "GET /schedules/$schedule/firings", "", Owner),
    ("ListInbox", "GET /inbox?session=$waiting", "", Owner),
    ("GetInboxItem", "GET /inbox/$question", "", Owner),
    ("RetryInboxItem", "POST /inbox/$approval/retry", "", Admin),
    ("DismissInboxItem", "POST /inbox/$question/dismiss", "", Owner),
    ("StopDaemon", "POST /daemon/stop", "", Master),
];

/// Makes what a row's `$names` stand for, anew for each request.
struct Scene<'a> {
    daemon: &'a Daemon,
    owner: Api,
    /// The ticket of the one message in the session that was made last.
    ticket: Value,
    persona: String,
}

impl Scene<'_> {
    fn fill(&mut self, mut request: String) -> String {
        let names = ["answered", "waiting", "persona", "token", "schedule", "question", "approval"];
        for name in names.into_iter().chain(["ticket", "call", "revision", "artifact", "rule"]) {
            if request.contains(&format!("${name}")) {
                request = request.replace(&format!("${name}"), &self.make(name));
            }
        }
        request
    }

    fn make(&mut self, name: &str) -> String {
        let master = &self.daemon.master;
        let made = match name {
            "answered" => self.say("hello"),
            "waiting" => self.say(NOTE),
            "question" | "approval" => {
                let session = self.say(if name == "question" { QUESTION } else { NOTE });
                master.items(&format!("/inbox?session={}", text(&session)))[0]["id"].clone()
            }
            "ticket" => self.ticket["id"].clone(),
            "call" => master.events(&self.path(), "approval_requested")[0]["call"].clone(),
            "artifact" | "rule" => {
                self.say(NOTE);
                let (call, path) = (self.make("call"), self.path());
                let decision = json!({"decision": "session", "wait": true});
                master.post(&format!("{path}/approvals/{call}"), decision).is(200);
                if name == "rule" { master.items("/rules")[0]["id"].clone() } else { json!(call) }
            }
            "token" => master.post("/tokens", json!({"name": "other"})).is(201)["id"].take(),
            "schedule" => {
                let later = json!({"session": self.say("hello"), "message": "m", "in": "1h"});
                self.owner.post("/schedules", later).is(201)["id"].take()
            }
            "persona" => {
                self.persona = format!("P{}", master.items("/personas").len());
                master.post("/personas", json!({"name": self.persona})).is(201);
                let file = format!("/personas/{}/files/a.md", self.persona);
                master.request("PUT", &file, json!({"text": "a"})).is(200);
                json!(self.persona)
            }
            _ => master.items(&format!("/personas/{}/revisions", self.persona))[0]["id"].clone(),
        };
        made.as_str().map_or_else(|| made.to_string(), str::to_owned)
    }

    fn say(&mut self, message: &str) -> Value {
        self.ticket = self.owner.ask(&self.owner.session(json!({})), message);
        self.ticket["session"].clone()
    }

    fn path(&self) -> String {
        format!("/sessions/{}", text(&self.ticket["session"]))
    }
}

/// Checks a response against what the description says of its operation and status.
fn check_against(description: &Value, operation: &Value, status: u16, body: &Value) {
    let response = &operation["responses"][status.to_string()];
    let shared = response["$ref"].as_str().and_then(|path| description.pointer(&path[1..]));
    assert!(response.is_object(), "{status} is not described for {}", operation["operationId"]);
    let mut schema = shared.unwrap_or(response)["content"]["application/json"]["schema"].clone();
    if schema.is_object() {
        schema["components"] = description["components"].clone();
        jsonschema::validate(&schema, body).unwrap();
    }
}

#[test]
fn each_route_opens_to_its_level_and_to_none_below() {
    let senota = senota([obliging()]);
    senota.model.publish("/v1/models", json!({"data": [{"id": "m"}]}));
    let daemon = senota.daemon();
    let description = daemon.master.get("/openapi.json").is(200);
    let paths = description["paths"].as_object().unwrap().iter();
    let guarded = paths.filter(|(path, _)| path.starts_with("/api/"));
    let operations: Vec<_> =
        guarded.flat_map(|(_, path)| path.as_object().unwrap().values()).collect();
    let described: BTreeSet<_> = operations.iter().map(|one| text(&one["operationId"])).collect();
    assert_eq!(described, TABLE.iter().map(|row| row.0).collect());

    for (name, request, body, least) in TABLE {
        let operation = operations.iter().find(|one| one["operationId"] == *name).unwrap();
        let (owner, ticket, persona) =
            (daemon.client("owner", "normal").0, Value::Null, String::new());
        let mut scene = Scene { daemon: &daemon, owner, ticket, persona };
        let mut filled = scene.fill(format!("{request}\n{body}"));
        for who in [Nobody, Stranger, Owner, Admin, Master] {
            let api = match who {
                Nobody => daemon.master.with_token(None),
                Stranger => daemon.client("stranger", "normal").0,
                Owner => scene.owner.clone(),
                Admin => daemon.client("admin", "admin").0,
                Master => daemon.master.clone(),
            };
            if who > *least {
                filled = scene.fill(format!("{request}\n{body}"));
            }
            let [method, path, body] = filled.splitn(3, [' ', '\n']).collect::<Vec<_>>()[..] else {
                panic!()
            };

            let response = api.raw(method, &format!("/api/v1{path}"), &[], body.as_bytes());

            let expected = match who {
                // These get as far as their own refusals here, and succeed in other tests.
                Master if ["PullModel", "ImportSession", "CreateBackup"].contains(name) => {
                    422..=422
                }
                Admin | Master if *name == "UndoTurn" => 409..=409,
                _ if who >= *least => 200..=204,
                Nobody => 401..=401,
                // What a normal token may not have, it is not told of.
                _ if *least == Owner || *name == "RetryInboxItem" => 404..=404,
                _ => 403..=403,
            };
            assert!(expected.contains(&response.status), "{name} for {who:?}: {response:?}");
            check_against(&description, operation, response.status, &response.body);
        }
    }
}
