//! Locates the daemon's own git repositories, and builds `git` commands that ignore all outside settings.

use std::path::{Path, PathBuf};

use airlock_proto::digest::Digest;
use airlock_proto::limits::MIB;

use super::super::who_am_i;
use crate::actions::Registry;
use crate::home::Home;
use crate::model::Plan;

/// A crafted repository can expand to more than any machine's memory, so git gets a limit.
const MEMORY_BYTES: u64 = 2048 * MIB as u64;
const TIMEOUT_SECONDS: u32 = 600;

/// One agent's repositories in the home.
#[derive(Clone)]
pub struct GitCache(pub PathBuf);

impl GitCache {
    pub fn all(home: &Home) -> PathBuf {
        home.private().join("git")
    }

    pub fn of(home: &Home, agent: &str) -> Self {
        Self(Self::all(home).join(agent))
    }

    pub fn pins(&self) -> PathBuf {
        self.0.join("pins")
    }

    /// The repository that holds one request's new objects. It borrows all others from a mirror.
    pub fn pin(&self, name: &str) -> PathBuf {
        self.pins().join(name)
    }

    /// The folder in a pin that holds the copy of a file to upload.
    pub fn upload_folder(&self, pin: impl AsRef<Path>) -> PathBuf {
        self.pins().join(pin).join("upload")
    }

    pub fn mirrors(&self) -> PathBuf {
        self.0.join("mirrors")
    }

    /// The repository that holds what was fetched, and the packs of the pushes that succeeded.
    pub fn mirror(&self, name: &str) -> PathBuf {
        self.mirrors().join(name)
    }
}

#[derive(Clone)]
pub struct Git {
    pub repo: String,
    pub remote: String,
    /// A connection on which nothing comes for this long is given up.
    pub silence_seconds: u32,
    /// The base of commands that get no credential.
    plain: Plan,
    /// The base of commands that get what `gh` needs to find its token.
    with_login: Plan,
    /// The setting that has git ask `gh` for the token, without its value.
    helper_key: String,
    /// A shell command that prints the login for git.
    print_login: String,
}

impl Git {
    pub(in crate::actions) fn new(registry: &Registry, repo: &str) -> Self {
        let github = &registry.config.github;
        let scheme = github.host.scheme();
        let site = format!("{scheme}://{}", github.host);
        let mut plain = Plan::new(&registry.home, &github.git, Vec::new(), TIMEOUT_SECONDS);
        plain.memory_bytes = Some(MEMORY_BYTES);
        plain.set_env([
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GIT_CONFIG_GLOBAL", "/dev/null"),
            ("GIT_ATTR_NOSYSTEM", "1"),
            ("GIT_NO_REPLACE_OBJECTS", "1"),
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_ALLOW_PROTOCOL", scheme),
        ]);

        let gh = who_am_i(registry);
        let mut with_login = Plan {
            env: gh.env,
            secret_files: gh.secret_files,
            settings: gh.settings,
            ..plain.clone()
        };
        with_login
            .settings
            .extend(github.gh.ancestors().take(2).map(Path::to_owned));
        with_login.env.extend(plain.env.clone());
        if let Some(certificates) = with_login.env.get("SSL_CERT_FILE").cloned() {
            with_login
                .env
                .entry("GIT_SSL_CAINFO".to_owned())
                .or_insert(certificates);
        }
        // `gh auth git-credential` would refuse plain HTTP.
        let gh = github.gh.to_string_lossy().replace('\'', r"'\''");
        let token = format!("$('{gh}' auth token --hostname {})", github.host);
        Self {
            repo: repo.to_owned(),
            remote: format!("{site}/{repo}.git"),
            silence_seconds: github.timeout_seconds.0,
            plain,
            with_login,
            helper_key: format!("credential.{site}.helper"),
            print_login: format!("echo username=x-access-token; echo password={token}"),
        }
    }

    /// Names the mirror of this remote. The remote's letter case makes no difference.
    pub fn mirror_name(&self) -> String {
        Digest::of_bytes(self.remote.to_lowercase().as_bytes())
            .to_string()
            .chars()
            .take(32)
            .collect()
    }

    pub fn offline(&self, repository: &Path, words: &[&str]) -> Plan {
        command(&self.plain, repository, words)
    }

    /// Git calls the helper again to store a login that worked. This one runs `gh` only when git wants the token.
    pub fn logged_in(&self, repository: &Path, words: &[&str]) -> Plan {
        let helper = format!("f() {{ [ $1 = get ] || exit; {}; }}; f", self.print_login);
        self.with_helper(&helper, repository, words)
    }

    /// The first release's form of [`Self::logged_in`], which the plans of its requests must keep. Git appends an
    /// argument to the helper, and the `#` comments it out.
    pub(super) fn logged_in_as_released(&self, repository: &Path, words: &[&str]) -> Plan {
        self.with_helper(&format!("{} #", self.print_login), repository, words)
    }

    fn with_helper(&self, helper: &str, repository: &Path, words: &[&str]) -> Plan {
        let helper = format!("{}=!{helper}", self.helper_key);
        let settings = ["-c", &helper, "-c", "http.followRedirects=false"];
        command(&self.with_login, repository, &[&settings, words].concat())
    }
}

fn command(start: &Plan, repository: &Path, words: &[&str]) -> Plan {
    let mut plan = start.clone();
    plan.command
        .argv
        .insert(0, format!("--git-dir={}", repository.display()));
    plan.command
        .argv
        .extend(words.iter().map(|&word| word.to_owned()));
    plan
}
