//! Parses the ways in which `gh` and git name a repository.

use std::fmt;

use airlock_proto::shims::web_origin;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// What must be escaped in a branch or a tag, in a path or in a query.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'/');

#[derive(Clone)]
pub struct Repo {
    pub host: String,
    pub owner: String,
    pub name: String,
}

/// A URL, or git's short form of an SSH address.
pub struct Address<'a> {
    /// In lowercase, with no user and no port.
    pub host: String,
    pub is_ssh: bool,
    pub segments: Vec<&'a str>,
}

impl<'a> Address<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let text = text.trim();
        let (is_ssh, (authority, path)) = match text.split_once("://") {
            Some((scheme, rest)) => (scheme.contains("ssh"), rest.split_once('/')?),
            None => (true, text.split_once(':')?),
        };
        let host = authority.rsplit('@').next()?.split(':').next()?;
        let path = path.split(['?', '#']).next()?;
        Some(Self {
            host: usual_host(host),
            is_ssh,
            segments: path.split('/').filter(|part| !part.is_empty()).collect(),
        })
    }

    pub fn repo(&self) -> Option<Repo> {
        match self.segments[..] {
            [owner, name, ..] => Repo::new(&self.host, owner, name),
            _ => None,
        }
    }
}

/// GitHub also answers under `www.` and, for SSH on port 443, under `ssh.`.
pub fn usual_host(host: &str) -> String {
    let host = host.trim().to_ascii_lowercase();
    match host.as_str() {
        "ssh.github.com" => "github.com".to_owned(),
        other => other.strip_prefix("www.").unwrap_or(other).to_owned(),
    }
}

pub fn encode(name: &str) -> String {
    utf8_percent_encode(name, ESCAPED).to_string()
}

impl Repo {
    fn new(host: &str, owner: &str, name: &str) -> Option<Self> {
        let name = name.strip_suffix(".git").unwrap_or(name);
        let is_name = |part: &str| {
            let fits = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
            !["", ".", ".."].contains(&part) && part.chars().all(fits)
        };
        (is_name(owner) && is_name(name)).then(|| Self {
            host: usual_host(host),
            owner: owner.to_owned(),
            name: name.to_owned(),
        })
    }

    /// Reads `OWNER/NAME`, `HOST/OWNER/NAME` or an address.
    pub fn parse(text: &str, default_host: &str) -> Option<Self> {
        if let Some(address) = Address::parse(text) {
            return address.repo();
        }
        let parts: Vec<&str> = text.trim().trim_end_matches('/').split('/').collect();
        match parts[..] {
            [owner, name] => Self::new(default_host, owner, name),
            [host, owner, name] => Self::new(host, owner, name),
            _ => None,
        }
    }

    /// Writes a branch as `owner:branch`, unless it already names an owner.
    pub fn with_owner(&self, branch: &str) -> String {
        if branch.contains(':') {
            branch.to_owned()
        } else {
            format!("{}:{branch}", self.owner)
        }
    }

    pub fn is_named(&self, full_name: &str) -> bool {
        self.to_string().eq_ignore_ascii_case(full_name)
    }

    pub fn url(&self) -> String {
        format!("{}/{self}", web_origin(&self.host))
    }
}

impl fmt::Display for Repo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.owner, self.name)
    }
}
