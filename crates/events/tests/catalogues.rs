//! The catalogues say the same things in each language.

use std::collections::{BTreeMap, BTreeSet};

use senota_events::{Code, Error, Language};
use strum::IntoEnumIterator;

/// Each message and attribute of a catalogue, with the variables that it uses.
fn outline(catalogue: &str) -> BTreeMap<String, BTreeSet<&str>> {
    let mut outline = BTreeMap::<_, BTreeSet<_>>::new();
    let (mut message, mut key) = ("", String::new());
    for line in catalogue.lines().filter(|line| !line.starts_with('#')) {
        match line.split_once(" =") {
            Some((name, _)) if !name.starts_with(' ') => (message, key) = (name, name.to_owned()),
            Some((name, _)) if name.starts_with("    .") => {
                key = format!("{message}{}", name.trim());
            }
            _ => {}
        }
        let variables = line.split("{ $").skip(1).filter_map(|rest| rest.split(' ').next());
        outline.entry(key.clone()).or_default().extend(variables);
    }
    outline
}

#[test]
fn both_languages_have_the_same_messages_and_variables() {
    let english = outline(include_str!("../locales/en.ftl"));
    assert_eq!(english["session_busy"], BTreeSet::from(["session"]));
    assert_eq!(english, outline(include_str!("../locales/zh.ftl")));
}

#[test]
fn every_code_has_a_message_and_a_hint_in_each_language() {
    let is_chinese = |text: &str| text.chars().any(|c| ('一'..='鿿').contains(&c));
    for error in Code::iter().map(Error::from) {
        for text in [Error::message, Error::hint] {
            let name = error.code().as_str();
            assert!(!text(&error, Language::English).starts_with(name), "{name}");
            assert!(is_chinese(&text(&error, Language::Chinese)), "{name}");
        }
    }
}
