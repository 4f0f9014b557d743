//! Runs the MCP Inspector's strict check on the tools that `airlock-mcp` lists.

use airlock_tests::{Gate, Generation, binary, installed, offline, run};
use serde_json::json;

const GRANTS: &str = r#"actions = ["*"]"#;
const OWN_ACTION: &str = include_str!("../../../docs/examples/kubectl.toml");

#[test]
#[ignore = "needs Node, the MCP Inspector and bwrap"]
fn the_inspector_finds_no_fault_with_any_tool_in_either_era() {
    offline(|| {
        let gate = Gate::with_workspace(GRANTS, |_| {});
        let own_action = OWN_ACTION.replace("/usr/bin/kubectl", "/usr/bin/true");
        gate.file(".airlock/actions/scale.toml", own_action);
        gate.reload();
        let listed = gate
            .mcp(Generation::Handshake)
            .request("tools/list", json!({}));
        let count = listed["tools"].as_array().unwrap().len();

        for era in ["legacy", "modern"] {
            let mut inspector = gate.program(installed("node/bin/node"));
            inspector
                .arg(installed("inspector/node_modules/.bin/mcp-inspector"))
                .arg("--cli")
                .arg(binary("airlock-mcp"))
                .args(["--method", "tools/list", "--strict", "--protocol-era", era]);
            let output = run(&mut inspector).success();

            // A warning leaves the exit code at 0.
            assert_eq!(output.stderr, "", "{era}");
            let seen = output.json();
            let tools = seen["tools"].as_array().unwrap();
            assert_eq!(tools.len(), count, "{era}");
            for name in [
                "github_push",
                "fs_write_file",
                "screen_capture",
                "deploy_scale",
            ] {
                assert!(
                    tools.iter().any(|tool| tool["name"] == name),
                    "{era}: {name}"
                );
            }
        }
    });
}
