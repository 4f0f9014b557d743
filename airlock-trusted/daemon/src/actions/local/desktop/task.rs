//! Describes what the executor is to do on the desktop.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

use crate::config::Program;

#[derive(Clone, Serialize)]
pub struct DesktopTask {
    pub step: Step,
    pub env: BTreeMap<String, String>,
}

#[derive(Clone, Serialize)]
pub struct Launch {
    /// This is `None` for one of the owner's applications.
    pub program: Option<Program>,
    pub executable: PathBuf,
    pub argv: Vec<String>,
}

#[derive(Clone, Serialize)]
pub enum Step {
    NoDisplay,
    Open {
        name: String,
        launch: Launch,
    },
    Close {
        name: String,
    },
    List {
        names: Vec<String>,
    },
    Paste(Launch),
    Copy {
        text: String,
        copy: Launch,
        paste: Launch,
    },
    Browse(Launch),
    Capture {
        png: Launch,
        /// This is the fallback when the PNG is too large to send.
        jpeg: Launch,
    },
    Click {
        aim: Launch,
        /// How the output of `aim` starts if the pointer got there.
        arrived: String,
        press: Launch,
    },
}

impl Step {
    /// Lists every program that this step may run, in order.
    pub(super) fn launches(&self) -> Vec<&Launch> {
        match self {
            Self::NoDisplay | Self::Close { .. } | Self::List { .. } => Vec::new(),
            Self::Open { launch, .. } | Self::Paste(launch) | Self::Browse(launch) => vec![launch],
            Self::Copy { copy, paste, .. } => vec![copy, paste],
            Self::Capture { png, jpeg } => vec![png, jpeg],
            Self::Click { aim, press, .. } => vec![aim, press],
        }
    }
}
