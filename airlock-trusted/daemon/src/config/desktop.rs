//! Reads the `[desktop]` table: the helper programs, the applications that an agent may open, and their environment.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use airlock_proto::named_enum;
use serde::{Deserialize, Serialize};

use super::values::command_line;
use super::{AbsolutePath, Environment, Name};

/// The daemon's own PATH is not used, because it may include a folder in a workspace.
const SEARCH_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/snap/bin";

/// These are inherited from the daemon and not saved at set-up, because several change with each login.
const SESSION_VARIABLES: [&str; 23] = [
    "BROWSER",
    "DBUS_SESSION_BUS_ADDRESS",
    "DESKTOP_SESSION",
    "DISPLAY",
    "HOME",
    "KDE_FULL_SESSION",
    "KDE_SESSION_VERSION",
    "LANG",
    "LANGUAGE",
    "LC_ALL",
    "LOGNAME",
    "USER",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_DIRS",
    "XDG_CONFIG_HOME",
    "XDG_CURRENT_DESKTOP",
    "XDG_DATA_DIRS",
    "XDG_DATA_HOME",
    "XDG_RUNTIME_DIR",
    "XDG_SESSION_TYPE",
    "YDOTOOL_SOCKET",
];

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Desktop {
    programs: BTreeMap<Program, AbsolutePath>,
    env: Environment,
    pub apps: BTreeMap<Name, App>,
}

named_enum! {
    /// A program that does a desktop action's work.
    Program {
        Xclip = "xclip",
        Xdotool = "xdotool",
        Maim = "maim",
        WlCopy = "wl-copy",
        WlPaste = "wl-paste",
        Ydotool = "ydotool",
        Grim = "grim",
        XdgOpen = "xdg-open",
    }
}

impl Program {
    /// What Debian and Fedora call the package that has it.
    pub fn package(self) -> &'static str {
        match self {
            Self::WlCopy | Self::WlPaste => "wl-clipboard",
            Self::XdgOpen => "xdg-utils",
            other => other.as_str(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    X11,
    Wayland,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct App {
    pub executable: AbsolutePath,
    pub argv: Vec<String>,
}

impl TryFrom<toml::Value> for App {
    type Error = String;

    fn try_from(written: toml::Value) -> Result<Self, String> {
        let advice =
            r#"write the program and its arguments as a list, such as ["/usr/bin/gedit", "-w"]"#;
        command_line(written, advice).map(|(executable, argv)| Self { executable, argv })
    }
}

impl Desktop {
    pub fn path(&self, program: Program) -> PathBuf {
        self.programs.get(&program).map_or_else(
            || Path::new("/usr/bin").join(program.as_str()),
            |at| at.to_path_buf(),
        )
    }

    /// Builds a desktop program's whole environment. The owner's values win, and an empty value removes its variable.
    pub fn environment(&self) -> BTreeMap<String, String> {
        let inherited = SESSION_VARIABLES
            .iter()
            .filter_map(|&name| Some((name.to_owned(), std::env::var(name).ok()?)));
        let written = self
            .env
            .iter()
            .map(|(name, value)| (name.to_string(), value.clone()));
        let mut all: BTreeMap<_, _> = inherited
            .chain([("PATH".to_owned(), SEARCH_PATH.to_owned())])
            .chain(written)
            .collect();
        all.retain(|_, value| !value.is_empty());
        all
    }

    /// The display and its name, if there is one. A Wayland session usually offers X11 too, but only to some windows.
    pub fn display(&self) -> Option<(Protocol, String)> {
        let mut environment = self.environment();
        let mut named = |protocol, variable| Some((protocol, environment.remove(variable)?));
        named(Protocol::Wayland, "WAYLAND_DISPLAY").or_else(|| named(Protocol::X11, "DISPLAY"))
    }
}
