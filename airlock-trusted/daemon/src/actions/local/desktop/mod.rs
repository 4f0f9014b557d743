//! The actions that use applications, the clipboard, the browser, the screen and the pointer.

mod programs;
mod screen;
mod task;

use airlock_proto::limits::TEXT_CHARS;
use airlock_proto::reviewer::Condition;
use airlock_proto::text::{excerpt, quoted};
use serde_json::Value;
use url::Url;

pub use self::programs::Need;
pub use self::screen::{Screen, ScreenReservation};
pub use self::task::{DesktopTask, Launch, Step};
use super::{Local, LocalTask, Place, TaskKind, Traits, action, text};
use crate::actions::listing;
use crate::actions::{Action, Param, ParamKind};
use crate::config::{App, Protocol};
use crate::model::Arguments;

const URL_BYTES: usize = 8192;

type Build = fn(&Arguments, &Place<'_>) -> Result<LocalTask, String>;

pub(super) fn actions() -> [Action; 8] {
    let local = |traits: Traits, need, build: Build| Local {
        traits: Traits {
            starts_process: true,
            desktop: Some(need),
            ..traits
        },
        build,
    };
    let plain = Traits::default();
    let reads = Traits {
        read_only: true,
        ..plain
    };
    let replaces = Traits {
        destructive: true,
        ..plain
    };
    let name = || {
        vec![Param::required(
            "name",
            ParamKind::AppName,
            "As app_list gives it",
        )]
    };
    let pixels = |name, from| Param::required(name, ParamKind::Integer(0..=32767), from);
    [
        action(
            "app.open",
            "Start one of the listed applications.",
            name(),
            local(plain, Need::Apps, open),
        ),
        action(
            "app.close",
            "Close an application that app_open started.",
            name(),
            Local {
                traits: replaces,
                build: close,
            },
        ),
        action(
            "app.list",
            "List the applications that may be opened, and which of them app_open has running.",
            Vec::new(),
            Local {
                traits: reads,
                build: list,
            },
        ),
        action(
            "clipboard.read",
            "Read the clipboard's text.",
            Vec::new(),
            local(
                Traits {
                    reads_clipboard: true,
                    ..reads
                },
                Need::Paste,
                paste,
            ),
        ),
        action(
            "clipboard.write",
            "Replace the clipboard's text.",
            vec![Param::required("text", ParamKind::Content, "")],
            local(replaces, Need::Copy, copy),
        ),
        action(
            "system.open_url",
            "Open a page in the user's browser.",
            vec![Param::required("url", ParamKind::Url, "http or https")],
            local(
                Traits {
                    open_world: true,
                    ..plain
                },
                Need::Browse,
                browse,
            ),
        ),
        action(
            "screen.capture",
            "Take a picture of the whole screen.",
            Vec::new(),
            local(
                Traits {
                    uses_screen: true,
                    ..reads
                },
                Need::Capture,
                capture,
            ),
        ),
        action(
            "input.click",
            "Click at a point on the screen.",
            vec![
                pixels("x", "Pixels from the left"),
                pixels("y", "Pixels from the top"),
                Param::optional(
                    "button",
                    ParamKind::choice(&["left", "middle", "right"]),
                    "",
                )
                .defaulting("left"),
            ],
            local(
                Traits {
                    uses_screen: true,
                    open_world: true,
                    ..replaces
                },
                Need::Click,
                click,
            ),
        ),
    ]
}

/// Normalises a URL, so that rules, reviewers and the browser all see the same text. An error completes "`url` …".
pub fn normal_url(typed: &str) -> Result<String, String> {
    let too_long = || format!("is over the limit of {URL_BYTES} bytes");
    if typed.len() > URL_BYTES {
        return Err(too_long());
    }
    if typed.trim().contains(char::is_control) {
        return Err("holds a line break or another control character".to_owned());
    }
    let url = Url::parse(typed.trim())
        .ok()
        .filter(|url| ["http", "https"].contains(&url.scheme()));
    match url.ok_or("must be a whole address that starts with http:// or https://")? {
        url if !url.username().is_empty() || url.password().is_some() => Err(
            "has a name or password before an @, which hides its real host: leave that out"
                .to_owned(),
        ),
        url if url.as_str().len() > URL_BYTES => Err(too_long()),
        url => Ok(url.into()),
    }
}

fn open(arguments: &Arguments, place: &Place<'_>) -> Result<LocalTask, String> {
    let (name, app) = app(arguments, place)?;
    let launch = Launch {
        program: None,
        executable: app.executable.to_path_buf(),
        argv: app.argv.clone(),
    };
    Ok(on_display(
        format!("Open the application {name}"),
        place,
        |_| Step::Open { name, launch },
    ))
}

fn close(arguments: &Arguments, place: &Place<'_>) -> Result<LocalTask, String> {
    let (name, _) = app(arguments, place)?;
    let mut task = without_display(
        format!("Close the application {name}"),
        Step::Close { name },
    );
    task.description
        .warnings
        .push("Unsaved work in it may be lost.".to_owned());
    Ok(task)
}

fn list(_: &Arguments, place: &Place<'_>) -> Result<LocalTask, String> {
    let names = place
        .registry
        .config
        .desktop
        .apps
        .keys()
        .map(ToString::to_string)
        .collect();
    Ok(without_display(
        "List the applications".to_owned(),
        Step::List { names },
    ))
}

fn app<'a>(arguments: &Arguments, place: &Place<'a>) -> Result<(String, &'a App), String> {
    let asked = text(arguments, "name");
    let apps = &place.registry.config.desktop.apps;
    let found = apps.iter().find(|(name, _)| name.to_lowercase() == asked);
    found
        .map(|(name, app)| (name.to_string(), app))
        .ok_or_else(|| {
            let names: Vec<&str> = apps.keys().map(|name| &**name).collect();
            let listed = listing(&names);
            format!(
                "`name` is {}, which is not among the owner's applications ({listed})",
                excerpt(asked)
            )
        })
}

fn paste(_: &Arguments, place: &Place<'_>) -> Result<LocalTask, String> {
    let desktop = &place.registry.config.desktop;
    Ok(on_display(
        "Read the clipboard".to_owned(),
        place,
        |protocol| Step::Paste(programs::paste(desktop, protocol)),
    ))
}

fn copy(arguments: &Arguments, place: &Place<'_>) -> Result<LocalTask, String> {
    let text = text(arguments, "text");
    let desktop = &place.registry.config.desktop;
    if text.chars().nth(TEXT_CHARS).is_some() {
        return Err(format!(
            "`text` is over the limit of {TEXT_CHARS} characters"
        ));
    }
    Ok(on_display(
        format!("Put {} bytes on the clipboard", text.len()),
        place,
        |protocol| Step::Copy {
            text: text.to_owned(),
            copy: programs::copy(desktop, protocol),
            paste: programs::paste(desktop, protocol),
        },
    ))
}

fn browse(arguments: &Arguments, place: &Place<'_>) -> Result<LocalTask, String> {
    let config = &place.registry.config;
    let url =
        Url::parse(text(arguments, "url")).map_err(|error| format!("`url` is wrong: {error}"))?;
    if config
        .web
        .as_ref()
        .is_some_and(|web| web.is_reached_by(&url))
    {
        return Err("`url` leads to Airlock's own page, which only the user may open".to_owned());
    }
    let step = Step::Browse(programs::browse(&config.desktop, url.as_str()));
    Ok(on_display(
        "Open a page in the browser".to_owned(),
        place,
        |_| step,
    ))
}

fn capture(_: &Arguments, place: &Place<'_>) -> Result<LocalTask, String> {
    let desktop = &place.registry.config.desktop;
    Ok(on_display(
        "Take a picture of the screen".to_owned(),
        place,
        |protocol| programs::capture(desktop, protocol),
    ))
}

fn click(arguments: &Arguments, place: &Place<'_>) -> Result<LocalTask, String> {
    let [x, y] = ["x", "y"].map(|name| {
        arguments
            .get(name)
            .and_then(Value::as_u64)
            .unwrap_or_default()
    });
    let button = text(arguments, "button");
    let desktop = &place.registry.config.desktop;
    let summary = format!("Click the {button} button at {x}, {y}");
    Ok(on_display(summary, place, |protocol| {
        programs::click(desktop, protocol, (x, y), button)
    }))
}

fn without_display(summary: String, step: Step) -> LocalTask {
    LocalTask::new(
        summary,
        TaskKind::Desktop(DesktopTask {
            step,
            env: Default::default(),
        }),
    )
}

fn on_display(
    summary: String,
    place: &Place<'_>,
    step: impl FnOnce(Protocol) -> Step,
) -> LocalTask {
    let desktop = &place.registry.config.desktop;
    let Some((protocol, display)) = desktop.display() else {
        let conditions = vec![Condition::new("Display", "None, so this will do nothing")];
        return LocalTask {
            conditions,
            ..without_display(summary, Step::NoDisplay)
        };
    };
    let step = step(protocol);
    let runs = step.launches().into_iter().map(|launch| {
        let words: String = launch
            .argv
            .iter()
            .map(|word| format!(" {}", quoted(word)))
            .collect();
        Condition::new("Runs", format!("{}{words}", launch.executable.display()))
    });
    let conditions = runs.chain([Condition::new("Display", display)]).collect();
    LocalTask {
        conditions,
        ..LocalTask::new(
            summary,
            TaskKind::Desktop(DesktopTask {
                step,
                env: desktop.environment(),
            }),
        )
    }
}
