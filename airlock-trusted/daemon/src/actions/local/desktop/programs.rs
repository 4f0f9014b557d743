//! Chooses the program and the arguments for each desktop action, under X11 and under Wayland.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{Launch, Step};
use crate::actions::{Registry, TrustedPaths};
use crate::config::Desktop;
use crate::config::Program::{self, Grim, Maim, WlCopy, WlPaste, Xclip, XdgOpen, Xdotool, Ydotool};
use crate::config::Protocol::{self, Wayland, X11};

/// What an action asks of the desktop.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Apps,
    Paste,
    Copy,
    Browse,
    Capture,
    Click,
}

impl Need {
    fn programs(self, protocol: Protocol) -> &'static [Program] {
        match (self, protocol) {
            (Self::Apps, _) => &[],
            (Self::Browse, _) => &[XdgOpen],
            (Self::Paste | Self::Copy, X11) => &[Xclip],
            (Self::Paste, Wayland) => &[WlPaste],
            (Self::Copy, Wayland) => &[WlCopy, WlPaste],
            (Self::Capture, X11) => &[Maim],
            (Self::Capture, Wayland) => &[Grim],
            (Self::Click, X11) => &[Xdotool],
            (Self::Click, Wayland) => &[Ydotool],
        }
    }

    fn executables(self, desktop: &Desktop, protocol: Protocol) -> Vec<PathBuf> {
        let mut executables: Vec<PathBuf> = self
            .programs(protocol)
            .iter()
            .map(|&program| desktop.path(program))
            .collect();
        if self == Self::Apps {
            executables.extend(
                desktop
                    .apps
                    .values()
                    .map(|app| app.executable.to_path_buf()),
            );
        }
        executables
    }

    /// Covers both protocols, because the next login may use the other one.
    pub fn trusted_paths(self, desktop: &Desktop) -> TrustedPaths {
        let cookie = desktop
            .environment()
            .remove("XAUTHORITY")
            .map(PathBuf::from);
        TrustedPaths {
            executables: [X11, Wayland]
                .into_iter()
                .flat_map(|protocol| self.executables(desktop, protocol))
                .collect(),
            credentials: cookie
                .into_iter()
                .filter(|path| path.is_absolute())
                .collect(),
        }
    }
}

impl Registry {
    /// Lists the programs and applications that an agent's desktop actions run. Without a display it assumes X11.
    pub fn desktop_programs(&self, agent: &str) -> BTreeSet<PathBuf> {
        let desktop = &self.config.desktop;
        let protocol = desktop.display().map_or(X11, |(protocol, _)| protocol);
        let needs = self
            .held_by(agent)
            .filter_map(|action| action.local()?.traits.desktop);
        needs
            .flat_map(|need| need.executables(desktop, protocol))
            .collect()
    }
}

fn launch(desktop: &Desktop, program: Program, argv: &[&str]) -> Launch {
    let argv = argv.iter().map(|&word| word.to_owned()).collect();
    Launch {
        program: Some(program),
        executable: desktop.path(program),
        argv,
    }
}

pub(super) fn paste(desktop: &Desktop, protocol: Protocol) -> Launch {
    match protocol {
        X11 => launch(desktop, Xclip, &["-selection", "clipboard", "-out"]),
        Wayland => launch(desktop, WlPaste, &["--no-newline", "--type", "text"]),
    }
}

/// The text goes to standard input, where no other process can list it.
pub(super) fn copy(desktop: &Desktop, protocol: Protocol) -> Launch {
    match protocol {
        X11 => launch(desktop, Xclip, &["-selection", "clipboard", "-in"]),
        Wayland => launch(desktop, WlCopy, &["--type", "text/plain;charset=utf-8"]),
    }
}

pub(super) fn browse(desktop: &Desktop, url: &str) -> Launch {
    launch(desktop, XdgOpen, &[url])
}

pub(super) fn capture(desktop: &Desktop, protocol: Protocol) -> Step {
    let (program, png, jpeg): (_, &[&str], &[&str]) = match protocol {
        X11 => (
            Maim,
            &["--format", "png"],
            &["--format", "jpg", "--quality", "6"],
        ),
        Wayland => (Grim, &["-t", "png", "-"], &["-t", "jpeg", "-q", "60", "-"]),
    };
    Step::Capture {
        png: launch(desktop, program, png),
        jpeg: launch(desktop, program, jpeg),
    }
}

pub(super) fn click(
    desktop: &Desktop,
    protocol: Protocol,
    (x, y): (u64, u64),
    button: &str,
) -> Step {
    let (x, y) = (&x.to_string(), &y.to_string());
    let (for_xdotool, for_ydotool) = match button {
        "middle" => ("2", "0xC2"),
        "right" => ("3", "0xC1"),
        _ => ("1", "0xC0"),
    };
    match protocol {
        X11 => Step::Click {
            aim: launch(desktop, Xdotool, &["mousemove", x, y, "getmouselocation"]),
            arrived: format!("x:{x} y:{y} "),
            // The pointer is moved again, because the user or another call may have moved it meanwhile.
            press: launch(desktop, Xdotool, &["mousemove", x, y, "click", for_xdotool]),
        },
        Wayland => Step::Click {
            aim: launch(
                desktop,
                Ydotool,
                &["mousemove", "--absolute", "-x", x, "-y", y],
            ),
            arrived: String::new(),
            press: launch(desktop, Ydotool, &["click", for_ydotool]),
        },
    }
}
