//! Defines the configuration's value types, which are validated as they are read.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use airlock_proto::home::expand_tilde;
use airlock_proto::text::excerpt;
use serde::{Deserialize, Serialize};

pub type Environment = BTreeMap<VariableName, String>;

/// Declares text that passed the check in its `TryFrom<String>`.
macro_rules! checked_text {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

checked_text! {
    /// The name of an agent or a reviewer. It is also safe as a folder's name.
    Name
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let name = text.trim();
        let fits = name.len() <= 64
            && name.starts_with(char::is_alphanumeric)
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || "._-@".contains(c));
        let advice = "use up to 64 letters, digits and . _ - @, starting with a letter or digit";
        if !fits {
            return Err(format!("{} can't be a name: {advice}", excerpt(&text)));
        }
        Ok(Self(name.to_owned()))
    }
}

checked_text! {
    /// The name of a server, which starts the names of its actions. It is also safe as a file's name.
    ServerName
}

impl TryFrom<String> for ServerName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let fits = name.len() <= 32
            && name.starts_with(|c: char| c.is_ascii_lowercase())
            && name
                .chars()
                .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "_-".contains(c));
        if !fits {
            let advice = "use up to 32 lowercase letters, digits and _ -, starting with a letter";
            return Err(format!("{} can't name a server: {advice}", excerpt(&name)));
        }
        Ok(Self(name))
    }
}

checked_text! {
    /// A host name in lowercase, without a scheme.
    Host
}

impl Host {
    /// The scheme of the host's git remotes. `gh` uses plain HTTP for `github.localhost`, so git does too.
    pub fn scheme(&self) -> &'static str {
        if self.0 == "github.localhost" {
            "http"
        } else {
            "https"
        }
    }

    /// Whether its owner runs it, so that it may lack the newer parts of the API.
    pub fn is_enterprise_server(&self) -> bool {
        !["github.com", "github.localhost"].contains(&self.0.as_str())
            && !self.0.ends_with(".ghe.com")
    }
}

impl Default for Host {
    fn default() -> Self {
        Self("github.com".to_owned())
    }
}

impl TryFrom<String> for Host {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let typed = text.trim().to_ascii_lowercase();
        let host = typed
            .trim_start_matches("https://")
            .trim_start_matches("http://")
            .trim_end_matches('/');
        let fits = host.starts_with(|c: char| c.is_ascii_alphanumeric())
            && host
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || ".-".contains(c));
        let advice = "write one such as github.com, with no port or path";
        if !fits {
            return Err(format!("{} is not a host name: {advice}", excerpt(&text)));
        }
        Ok(Self(host.to_owned()))
    }
}

checked_text! {
    /// The name of an environment variable.
    VariableName
}

impl TryFrom<String> for VariableName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return Ok(Self(name));
        }
        Err(format!(
            "{} can't name a variable: use letters, digits and _",
            excerpt(&name)
        ))
    }
}

/// A path that starts with `/` or `~/`, so that it means the same wherever the daemon was started.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct AbsolutePath(PathBuf);

impl AbsolutePath {
    /// Makes a default value. If the user has no home folder, `~/x` becomes a path that doesn't exist.
    pub(super) fn fixed(path: &str) -> Self {
        Self::try_from(path.to_owned()).unwrap_or_else(|_| Self(Path::new("/").join(path)))
    }
}

impl TryFrom<String> for AbsolutePath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let path = expand_tilde(Path::new(&text)).map_err(|error| error.to_string())?;
        if path.is_absolute() {
            return Ok(Self(path));
        }
        // The error doesn't repeat the text, because a token may have been pasted in place of its file's path.
        Err("this is not an absolute path: start it with / or ~/".to_owned())
    }
}

impl Deref for AbsolutePath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

/// Reads a list of a program and its arguments. `advice` is the error for anything else.
pub(super) fn command_line(
    written: toml::Value,
    advice: &str,
) -> Result<(AbsolutePath, Vec<String>), String> {
    let mut words = written
        .try_into::<Vec<String>>()
        .map_err(|_| advice)?
        .into_iter();
    Ok((words.next().ok_or(advice)?.try_into()?, words.collect()))
}

/// A timeout of at most an hour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "i64")]
pub struct Seconds(pub u32);

impl TryFrom<i64> for Seconds {
    type Error = String;

    fn try_from(seconds: i64) -> Result<Self, String> {
        match u32::try_from(seconds) {
            Ok(seconds @ 1..=3600) => Ok(Self(seconds)),
            _ => Err(format!("{seconds} is out of range: use 1 to 3600 seconds")),
        }
    }
}

/// A limit of at least one.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub struct Count(pub usize);

impl TryFrom<i64> for Count {
    type Error = String;

    fn try_from(count: i64) -> Result<Self, String> {
        match usize::try_from(count) {
            Ok(count @ 1..=1_000_000_000) => Ok(Self(count)),
            _ => Err(format!("{count} is out of range: use 1 to 1000000000")),
        }
    }
}
