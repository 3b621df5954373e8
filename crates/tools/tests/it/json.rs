use fastrand::Rng;
use serde_json::{Value, json};

use crate::fixture::{Fixture, assert_has};

const ID: &str = "0123456789ab";

fn ask(fixture: &Fixture, mut arguments: Value) -> String {
    arguments["uri"] = ID.into();
    fixture.seen("read_artifact", &arguments)
}

#[test]
fn values_are_found_by_path_and_spelled_as_they_were() {
    let text = "\u{feff} {\"a b\": {\"x.y\": [1, 1e400, 12345678901234567890123]}, \"\\u00e9\": \"]\\\"}\",\r\n \"n\": null}";
    let fixture = Fixture::new(&[(ID, text)]);
    for (path, expected) in [
        ("$['a b'][\"x.y\"][-1]", "\n12345678901234567890123"),
        ("/a b/x.y/1", "\n1e400"),
        ("a b", "\n{\"x.y\":[1,1e400,12345678901234567890123]}"),
        (".é", "\n\"]\\\"}\""),
        ("n", "\nnull"),
    ] {
        assert!(ask(&fixture, json!({"path": path})).ends_with(expected), "{path}");
    }
    let fails = |arguments: Value, why| fixture.fails("read_artifact", &arguments, why);
    fails(json!({"uri": ID, "path": "a b.z"}), "\"z\" is not in: {\"x.y\":[1,");
    fails(json!({"uri": ID, "path": "a[*].b"}), "is no path");
    fails(json!({"uri": ID, "cursor": "next"}), "no cursor");
    for (text, why) in [
        ("{\"a\": 1,}", "line 1 column 9"),
        ("[1, 2", "EOF"),
        (&("[".repeat(200) + &"]".repeat(200)), "nested"),
    ] {
        fixture.write(ID, text);
        fails(json!({"uri": ID, "path": "$"}), why);
    }
}

#[test]
fn conditions_are_typed() {
    let lines = "{\"n\": 9007199254740993, \"s\": \"10\"}\n{\"n\": 10.0, \"t\": [\"x\"]}\n\n{\"n\": \"10\", \"s\": \"ab\"}\n";
    let fixture = Fixture::new(&[(ID, lines)]);
    for (field, op, value, expected) in [
        ("n", "eq", json!(10), "1"),
        ("n", "eq", json!("10"), "2"),
        ("n", "gt", json!(9_007_199_254_740_992_u64), "0"),
        ("n", "le", json!(10), "1"),
        ("s", "ne", json!("ab"), "01"),
        ("s", "lt", json!("a"), "0"),
        ("s", "contains", json!("b"), "2"),
        ("t", "contains", json!("x"), "1"),
        ("t", "exists", json!(false), "02"),
    ] {
        let arguments = json!({"uri": ID, "where": [{"field": field, "op": op, "value": value}]});
        let rows = fixture.call("read_artifact", &arguments).output;
        assert_eq!(rows.lines().map(|row| &row[..1]).collect::<String>(), expected, "{arguments}");
    }
}

#[test]
fn what_does_not_fit_is_outlined_and_can_be_read_by_bytes() {
    let fixture = Fixture::new(&[(
        ID,
        &json!({"text": "0123456789".repeat(900), "list": vec![7; 900]}).to_string(),
    )]);
    let outline = ask(&fixture, json!({"path": "$"}));
    assert_has(&outline, "‹9002 bytes from skip_bytes 8›");
    assert_has(&outline, "\"list\": [7,‹900 items in all›]");
    let page = ask(&fixture, json!({"skip_bytes": 9, "max_bytes": 5}));
    assert_has(&page, "\n01234That");
    assert_has(&page, "give skip_bytes 14.");
}

fn random_value(random: &mut Rng, depth: u32) -> Value {
    let text = |random: &mut Rng| {
        (0..random.usize(..8))
            .map(|_| random.choice("a\"\\]},: \n文".chars().collect::<Vec<_>>()).unwrap())
            .collect::<String>()
    };
    match random.u32(..3 + 2 * depth.min(1)) {
        0 => random.i32(..).into(),
        1 => text(random).into(),
        2 => random.choice([json!(null), json!(true), json!(-1.5)]).unwrap(),
        3 => (0..random.usize(..3)).map(|_| random_value(random, depth - 1)).collect(),
        _ => (0..random.usize(..3))
            .map(|_| (text(random), random_value(random, depth - 1)))
            .collect(),
    }
}

#[test]
fn the_pages_of_a_query_add_up_to_what_a_parser_finds() {
    let (fixture, mut random) = (Fixture::new(&[]), Rng::with_seed(3));
    let items: Vec<_> = (0..3000).map(|_| json!({"noise": random_value(&mut random, 3), "v": random_value(&mut random, 2), "k": random.u8(..40)})).collect();
    let (whole, lines) =
        (json!({"before": items, "items": items}), items.iter().map(Value::to_string));
    let wanted = (0..).zip(&items).filter(|(_, item)| item["k"] == 7);
    let expected: Vec<_> =
        wanted.map(|(number, item)| format!("{number}: {}", json!({"v": item["v"]}))).collect();
    for (text, path) in [
        (whole.to_string(), "items"),
        (format!("{whole:#}"), "items"),
        (lines.collect::<Vec<_>>().join("\n"), "$"),
    ] {
        fixture.write(ID, text);
        let (mut rows, mut cursor) = (String::new(), json!(""));
        while !cursor.is_null() {
            let condition = json!({"field": "k", "op": "eq", "value": 7});
            let arguments = json!({"uri": ID, "path": path, "select": ["v"], "where": [condition], "cursor": cursor});
            let mut page = fixture.call("read_artifact", &arguments);
            assert!(!rows.is_empty() || page.report.result["matching"] == expected.len());
            rows += &page.output;
            cursor = page.report.result["next_cursor"].take();
        }
        assert_eq!(rows.lines().collect::<Vec<_>>(), expected);
        let last = ask(&fixture, json!({"path": format!("{path}[-2].v")}));
        assert!(last.ends_with(&format!("\n{}", items[2998]["v"])), "{last}");
    }
}

#[test]
fn a_single_record_and_values_that_no_parser_can_hold_are_judged_too() {
    let fixture = Fixture::new(&[]);
    let odd = r#"[{"v": "cut \ud83d"}, {"v": 1e999}, {"v": 1}]"#;
    for (text, op, value, matching) in [
        (r#"{"v": 1}"#, "eq", json!(1), 1),
        (r#"{"v": 1}"#, "gt", json!(1), 0),
        (r#"{"a": {"v": 1}, "b": {"v": 1}}"#, "eq", json!(1), 2),
        (odd, "contains", json!("cut"), 1),
        (odd, "gt", json!(5), 1),
    ] {
        fixture.write(ID, text);
        let arguments = json!({"uri": ID, "where": [{"field": "v", "op": op, "value": value}]});
        assert_eq!(
            fixture.call("read_artifact", &arguments).report.result["matching"],
            matching,
            "{text}"
        );
    }
}
