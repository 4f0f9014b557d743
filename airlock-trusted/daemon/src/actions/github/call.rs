//! Turns a REST call into a `gh api` command.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::actions::Registry;
use crate::config::Host;
use crate::model::{OutputFormat, Plan};

/// Everything but the unreserved characters is escaped, because `gh` expands `{repo}` and `:repo` anywhere and cuts
/// at `#`.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// A path below the API's root, in which every value is percent-encoded.
#[derive(Clone, PartialEq)]
pub struct Endpoint(String);

impl Endpoint {
    pub fn root(name: &'static str) -> Self {
        Self(name.to_owned())
    }

    pub fn repo(repo: &str) -> Self {
        repo.split('/').fold(Self::root("repos"), Self::join)
    }

    /// Adds exactly one segment.
    pub fn join(self, segment: impl ToString) -> Self {
        Self(format!("{}/{}", self.0, encode(&segment.to_string())))
    }

    /// Adds the name of a ref, which ends the path. Git allows no part of it to be empty, `.` or `..`.
    pub fn join_ref(self, name: &str) -> Self {
        Self(format!("{}/{}", self.0, encode_ref(name)))
    }

    pub fn query(self, name: &'static str, value: impl ToString) -> Self {
        let separator = if self.0.contains('?') { '&' } else { '?' };
        Self(format!(
            "{}{separator}{name}={}",
            self.0,
            encode(&value.to_string())
        ))
    }
}

pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

pub fn encode_ref(name: &str) -> String {
    name.split('/').map(encode).collect::<Vec<_>>().join("/")
}

enum Body {
    Json(Value),
    /// `gh` reads it in pieces, and sends its length first, which an upload needs.
    File(PathBuf),
}

pub struct ApiCall {
    method: &'static str,
    endpoint: Endpoint,
    body: Option<Body>,
    id_at: Option<&'static str>,
}

impl ApiCall {
    pub fn get(endpoint: Endpoint) -> Self {
        Self {
            method: "GET",
            endpoint,
            body: None,
            id_at: None,
        }
    }

    pub fn delete(endpoint: Endpoint) -> Self {
        Self {
            method: "DELETE",
            endpoint,
            body: None,
            id_at: None,
        }
    }

    /// Fields that are null stand for options that weren't used, and are not sent.
    pub fn send(method: &'static str, endpoint: Endpoint, mut body: Value) -> Self {
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        Self {
            method,
            endpoint,
            body: Some(Body::Json(body)),
            id_at: None,
        }
    }

    /// Posts a file. GitHub takes uploads at another address than the rest of its API.
    pub fn upload(endpoint: Endpoint, file: PathBuf, host: &Host) -> Self {
        let scheme = host.scheme();
        let root = if host.is_enterprise_server() {
            format!("{scheme}://{host}/api/uploads")
        } else {
            format!("{scheme}://uploads.{host}")
        };
        Self {
            method: "POST",
            endpoint: Endpoint(format!("{root}/{}", endpoint.0)),
            body: Some(Body::File(file)),
            id_at: None,
        }
    }

    /// Says where in the reply the number or id of what was made is, as a JSON pointer such as `/number`.
    pub fn returning_id_at(self, pointer: &'static str) -> Self {
        Self {
            id_at: Some(pointer),
            ..self
        }
    }

    pub fn plan(self, registry: &Registry) -> Plan {
        let github = &registry.config.github;
        self.plan_as(registry, &github.config_dir, github.token_file.as_deref())
    }

    /// Plans a GET for the verifier, under the read-only login if there is one.
    pub fn plan_to_verify(endpoint: Endpoint, registry: &Registry) -> Plan {
        match &registry.config.github.verify_config_dir {
            Some(config_dir) => Self::get(endpoint).plan_as(registry, config_dir, None),
            None => Self::get(endpoint).plan(registry),
        }
    }

    fn plan_as(self, registry: &Registry, config_dir: &Path, token_file: Option<&Path>) -> Plan {
        let github = &registry.config.github;
        let mut argv = vec![
            "api",
            "--hostname",
            &github.host,
            "--method",
            self.method,
            "--include",
        ];
        argv.extend(["--header", "X-GitHub-Api-Version: 2022-11-28"]);
        let file;
        if let Some(Body::File(path)) = &self.body {
            file = path.to_string_lossy();
            argv.extend(["--header", "Content-Type: application/octet-stream"]);
            argv.extend(["--input", &file]);
        } else if self.method != "GET" {
            // This is passed even with no body. Without `--input`, a 307 repeats the write at an address that nobody
            // reviewed.
            argv.extend(["--input", "-"]);
        }
        argv.extend(["--", &self.endpoint.0]);

        let argv = argv.into_iter().map(str::to_owned).collect();
        let mut plan = Plan::new(&registry.home, &github.gh, argv, github.timeout_seconds.0);
        if let Some(Body::Json(body)) = &self.body {
            plan.command.stdin = Some(body.to_string());
        }
        plan.speaks_http = true;
        plan.output_format = OutputFormat::GitHubReply {
            id_at: self.id_at,
            params: Vec::new(),
        };
        plan.settings = ["", "config.yml", "hosts.yml"]
            .map(|name| config_dir.join(name))
            .into();
        plan.set_env(
            github
                .env
                .iter()
                .map(|(name, value)| (&**name, value.as_str())),
        );
        plan.set_env([
            ("GH_CONFIG_DIR", &*config_dir.to_string_lossy()),
            ("GH_PROMPT_DISABLED", "1"),
            ("GH_NO_UPDATE_NOTIFIER", "1"),
            ("GH_TELEMETRY", "0"),
        ]);
        if let Some(file) = token_file {
            plan.secret_files = token_variables(file);
        }
        plan
    }
}

/// Names the variables that give `gh` the token in this file. Which one it reads depends on the host and on its own
/// version.
pub fn token_variables(file: &Path) -> BTreeMap<String, PathBuf> {
    ["GH_TOKEN", "GH_ENTERPRISE_TOKEN"]
        .map(|name| (name.to_owned(), file.to_owned()))
        .into()
}
