//! Starts each server as the daemon would, and compares its tools with those that the owner trusted.

use airlock_daemon::actions::Registry;
use airlock_daemon::actions::servers::{Difference, Pin, Server};
use airlock_daemon::exec::servers::list_tools;
use airlock_proto::checkup::Checkup;
use airlock_proto::text::word;
use futures_util::future::join_all;

use crate::downloaders;

const CHECK: &str = "servers";

/// Which servers' standard error goes into the report.
#[derive(Clone, Copy, PartialEq)]
pub enum ServerLogs {
    All,
    /// Only that of a server which did not start or did not list its tools. The others' would bury the findings.
    OfFailedStarts,
}

pub async fn examine(registry: &Registry, logs: ServerLogs, checkup: &mut Checkup) {
    let listings = join_all(
        registry
            .servers()
            .map(|server| list_tools(registry, server)),
    )
    .await;
    if listings.is_empty() {
        return;
    }
    let mut problems = Vec::new();
    for (server, listing) in registry.servers().zip(listings) {
        let name = &server.name;
        if logs == ServerLogs::All || listing.tools.is_err() {
            checkup.note("server output", log_lines(name, &listing.stderr));
        }
        let download = downloaders::warning_for(server);
        checkup.warn(
            CHECK,
            download.map(|warning| format!("Server {name}: {warning}")),
        );
        if let Ok(listed) = &listing.tools {
            checkup.warn(CHECK, server.unmatched_settings(listed));
        }
        let tools = listing.tools.map_err(|error| error.to_string());
        match tools.and_then(|tools| registry.pin_for(server, tools)) {
            Ok(current) => problems.extend(compare(server, &current, checkup)),
            Err(cause) => problems.push(format!("Server {name}: {cause}")),
        }
    }
    checkup.check(
        CHECK,
        "Each starts, and its tools are as you trusted them.",
        problems,
    );
}

fn log_lines(server: &str, stderr: &str) -> Vec<String> {
    stderr
        .lines()
        .map(str::trim_end)
        .filter(|line| !line.is_empty())
        .map(|line| format!("{server} │ {line}"))
        .collect()
}

/// Returns the differences that make a trusted tool fail, and warns of the others.
fn compare(server: &Server, current: &Pin, checkup: &mut Checkup) -> Vec<String> {
    let name = &server.name;
    let advice = format!("Run `airlock-trusted server trust {name}`.");
    let Some(trusted) = &server.pin else {
        return vec![format!(
            "The tools of server {name} are not trusted yet. {advice}"
        )];
    };
    let mut problems = Vec::new();
    for difference in trusted.differences(current) {
        let tool = format!("Tool {} of server {name}", word(difference.name()));
        match difference {
            Difference::Changed { .. } => {
                problems.push(format!("{tool} has changed, so it doesn't run. {advice}"))
            }
            Difference::Gone(_) => problems.push(format!("{tool} is gone. {advice}")),
            Difference::New(_) => checkup.warn(
                CHECK,
                [format!("{tool} is new, so no agent has it. {advice}")],
            ),
        }
    }
    let left_out = current.left_out.iter();
    checkup.warn(
        CHECK,
        left_out.map(|(tool, why)| {
            format!(
                "Tool {} of server {name} is left out, because {why}.",
                word(tool)
            )
        }),
    );
    problems
}
