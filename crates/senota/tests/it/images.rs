//! Pictures that come with a message.

use senota_testkit::{Reply, assert_has};
use serde_json::json;

use crate::{done, senota};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";

#[test]
fn a_picture_is_known_by_its_content_and_stays_in_the_conversation() {
    let senota = senota([done()]);
    senota.write("shot.jpg", PNG);

    senota.run(&["chat", "--attach", "shot.jpg", "What is this?"]).exits(0);
    senota.run(&["chat", "--continue", "And now?"]).exits(0);

    let requests = senota.model.requests();
    assert_has(&requests[0].body.to_string(), "data:image/png;base64,iVBORw0KGgo=");
    assert!(requests[1].images() == 1 && requests[1].extends(&requests[0]));
}

#[test]
fn a_model_without_sight_is_refused_a_new_picture_and_told_of_old_ones() {
    let senota = senota([done()]);
    senota.configure("[models.\"test/blind\"]\nimages = false\n");
    senota.write("shot.png", PNG);
    senota.run(&["chat", "--attach", "shot.png", "Look."]).exits(0);

    let again = ["chat", "--continue", "--model", "test/blind", "--attach", "shot.png", "Look."];
    assert_has(&senota.run(&again).exits(1).stderr, "images_unsupported");
    senota.run(&["chat", "--continue", "Go on."]).exits(0);

    let last = senota.model.requests().remove(1);
    assert_eq!(last.images(), 0);
    assert_eq!(last.body.to_string().matches("which you cannot see").count(), 1);
}

#[test]
fn a_picture_that_the_provider_rejects_does_not_spoil_the_session() {
    let rejected = Reply::Http(400, "", json!({"error": {"message": "bad data"}}).to_string());
    let senota = senota([rejected, done()]);
    senota.write("shot.png", PNG);

    senota.run(&["chat", "--attach", "shot.png", "Look."]).exits(1);
    senota.run(&["chat", "--continue", "Never mind."]).exits(0);

    assert_eq!(senota.model.requests()[1].images(), 0);
}

#[test]
fn what_is_too_large_or_no_picture_is_refused() {
    let senota = senota([done()]);
    senota.write("huge.png", [PNG, &vec![0; 5 << 20]].concat());
    assert_has(&senota.run(&["chat", "--attach", "huge.png", "Look."]).exits(1).stderr, "5 MB");

    let daemon = senota.daemon();
    let messages = format!("{}/messages", daemon.master.session(json!({})));
    for data in ["not Base64!", "aGVsbG8="] {
        let images = json!([{"media_type": "image/png", "data": data}]);
        daemon
            .master
            .post(&messages, json!({"text": "Look.", "images": images}))
            .refuses(422, "image_invalid");
    }
    assert!(senota.model.requests().is_empty());
}
