use senota_events::{Target, WorkspaceUse};
use senota_tools::built_in;
use serde_json::json;

use crate::fixture::Fixture;

#[test]
fn the_tools_have_these_arguments() {
    let signatures = built_in().into_iter().map(|tool| {
        let contract = tool.contract();
        let required = contract.input_schema["required"].as_array().cloned().unwrap_or_default();
        let names = contract.input_schema["properties"].as_object().unwrap().keys();
        let mark = |name: &String| if required.contains(&json!(name)) { "" } else { "?" };
        let names: Vec<String> = names.map(|name| format!("{name}{}", mark(name))).collect();
        format!("{}({})", contract.name, names.join(", "))
    });
    let expected = [
        "read_file(path, start_line?, max_lines?)",
        "list_files(path?)",
        "grep(pattern, path?, glob?)",
        "find_files(pattern, path?)",
        "write_file(path, content, append?)",
        "edit_file(path, old, new, all?)",
        "patch(changes, dry_run?)",
        "shell(command, access?, timeout_s?)",
        "terminal(action, id?, command?, access?, port?, input?, cursor?, until?, timeout_s?, rows?, columns?, signal?)",
        "ask_user(question, options?)",
        "read_artifact(uri, start_line?, max_lines?, skip_bytes?, max_bytes?, pattern?, path?, select?, where?, cursor?)",
    ];
    assert_eq!(signatures.collect::<Vec<_>>(), expected);
}

#[test]
fn schemas_are_closed_and_add_nothing_to_the_prompt() {
    for tool in built_in() {
        let contract = tool.contract();
        assert_eq!(contract.input_schema["additionalProperties"], false);
        assert!(!jsonschema::is_valid(&contract.output_schema, &json!({})));
        let input = contract.input_schema.to_string();
        assert!(!input.contains("description") && !input.contains("$ref"), "{input}");
        assert!(contract.description.len() <= 70, "{}", contract.description);
    }
}

#[test]
fn only_file_tools_and_the_shell_need_a_workspace() {
    let tools = built_in();
    let contracts = tools.iter().map(|tool| tool.contract());
    let free = contracts.filter(|contract| contract.workspace == WorkspaceUse::None);
    let free: Vec<_> = free.map(|contract| (contract.name.as_str(), contract.target)).collect();
    assert_eq!(free, [("ask_user", Target::Person), ("read_artifact", Target::InProcess)]);

    let mut fixture = Fixture::new(&[]);
    fixture.context.workspace = None;
    fixture.fails("list_files", &json!({}), "no workspace");
}

#[test]
fn a_question_has_its_choices_numbered() {
    let fixture = Fixture::new(&[]);
    let arguments = json!({"question": "Which one?", "options": ["Red", " ", "Blue"]});
    assert_eq!(fixture.call("ask_user", &arguments).output, "Which one?\n1. Red\n2. Blue");
    assert_eq!(fixture.call("ask_user", &json!({"question": "Why?"})).output, "Why?");
    fixture.fails("ask_user", &json!({"question": " "}), "The question is empty");
}
