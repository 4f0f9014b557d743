//! `docs/actions.md`, which is generated from the registry.

use std::fs;
use std::path::Path;

use airlock_daemon::actions::{Action, IfAbsent, Param, Registry};
use airlock_daemon::config::SourceFile;
use airlock_daemon::home::Home;
use serde_json::Value;

const REGENERATE: &str = "UPDATE_DOCS=1 cargo test --workspace action_reference";

fn reference() -> String {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::new(folder.path().to_owned());
    let registry =
        Registry::from_source(&home, &SourceFile::from_text(&home.config(), "")).unwrap();
    let opening = format!(
        "# Built-in actions\n\n\
         <!-- Generated from the registry. To update it, run: {REGENERATE} -->\n\n\
         An action's MCP tool has `_` for the dot. Besides its parameters, each takes `reason`, `idempotency_key`,\n\
         `ttl_seconds` and `wait_seconds`: see the [reference](reference.md). You can add [your own](own-actions.md).\n"
    );
    opening + &registry.actions().map(section).collect::<String>()
}

fn section(action: &Action) -> String {
    let Action {
        name,
        description,
        version,
        ..
    } = action;
    let rows: String = action.params.iter().map(row).collect();
    let table = if rows.is_empty() {
        ""
    } else {
        "\n| Parameter | Type | If left out | Notes |\n|---|---|---|---|\n"
    };
    let kind = match (action.local(), action.properties().asks_by_default) {
        (None, _) => "",
        (Some(_), true) => " [Local](local-actions.md); asks a person.",
        (Some(_), false) => " [Local](local-actions.md); runs once granted.",
    };
    format!("\n## `{name}`\n\n{description} Version {version}.{kind}\n{table}{rows}")
}

fn row(param: &Param) -> String {
    let if_absent = match &param.if_absent {
        IfAbsent::Refuse => "required".to_owned(),
        IfAbsent::Nothing => "optional".to_owned(),
        IfAbsent::Default(value) | IfAbsent::Implied(value) => code(value),
    };
    format!(
        "| `{}` | {} | {if_absent} | {} |\n",
        param.name,
        kind(&param.schema()),
        param.description.replace('|', "\\|")
    )
}

fn kind(schema: &Value) -> String {
    match (
        schema["enum"].as_array(),
        schema.get("items"),
        schema.get("minimum"),
    ) {
        (Some(values), ..) => values.iter().map(code).collect::<Vec<_>>().join(", "),
        (_, Some(item), _) => format!("list of {}", kind(item)),
        (.., Some(minimum)) => format!("integer from {minimum} to {}", schema["maximum"]),
        _ => schema["type"].as_str().unwrap().to_owned(),
    }
}

fn code(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| format!("`{value}`"), |text| format!("`{text}`"))
}

#[test]
fn the_page_says_what_the_registry_holds() {
    let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/actions.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&page, reference()).unwrap();
    }
    assert!(
        fs::read_to_string(page).unwrap() == reference(),
        "docs/actions.md is stale. Run: {REGENERATE}"
    );
}
