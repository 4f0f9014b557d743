//! Copies the safe ones of the owner's git settings, so that git behaves inside as it does outside.

mod safe_list;
mod values;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use airlock_daemon::config::GitHub;
use airlock_daemon::exec::local::sandbox::flags::SYSTEM_PATH;
use airlock_proto::home::USUAL_HOME;
use zeroize::Zeroizing;

pub use self::safe_list::setting;
use self::safe_list::{Kind, Name};
use super::secrets::may_hold_secret;
use super::{HomeFile, Mounts, in_home, links, list_some, programs, warn};

/// git gives up on includes at this depth.
const MAX_INCLUDE_DEPTH: usize = 10;

struct Copier<'a, 'b> {
    mounts: &'a mut Mounts<'b>,
    github: &'a GitHub,
    git: PathBuf,
    included: Vec<HomeFile>,
    withheld: BTreeSet<String>,
    /// These filters lost their commands.
    withheld_filters: BTreeSet<String>,
    signing: BTreeSet<String>,
}

/// Returns the text of the sandbox's `.gitconfig`, and the files that it includes under a condition.
pub fn copy_settings(mounts: &mut Mounts, github: &GitHub) -> (String, Vec<HomeFile>) {
    // `PATH` may lead to a folder that the agent can write to.
    let git = which::which_in("git", Some(SYSTEM_PATH), "/");
    let mut copier = Copier {
        git: git.unwrap_or_else(|_| github.git.to_path_buf()),
        mounts,
        github,
        included: Vec::new(),
        withheld: BTreeSet::new(),
        withheld_filters: BTreeSet::new(),
        signing: BTreeSet::new(),
    };
    let home = copier.mounts.home().to_owned();
    let folder = in_home(&home, ".config/git");
    let mut text = String::new();
    for (name, file) in [
        ("core.excludesfile", "ignore"),
        ("core.attributesfile", "attributes"),
    ] {
        let path = folder.join(file);
        if path.exists() {
            copier.show_path(name, &path);
            text += &setting(name, &path.to_string_lossy());
        }
    }
    let files = match std::env::var_os("GIT_CONFIG_GLOBAL") {
        Some(file) => vec![file.into()],
        None => vec![folder.join("config"), home.join(".gitconfig")],
    };
    for file in files {
        text += &copier.copy_file(&file, 0);
    }
    // git then fails on such a filter's files, and doesn't commit them unfiltered.
    for filter in &copier.withheld_filters {
        text += &setting(&format!("filter.{filter}.required"), "true");
    }
    // The owner's other worktrees are not there inside, and must not be taken for deleted.
    text += &setting("gc.worktreepruneexpire", "never");
    copier.report();
    (text, copier.included)
}

impl Copier<'_, '_> {
    fn copy_file(&mut self, file: &Path, depth: usize) -> String {
        let Some(real) = file.canonicalize().ok().filter(|real| real.is_file()) else {
            return String::new();
        };
        // What the agent can write must not decide what it is shown. git reads such a file inside, if it is there.
        if self.mounts.agent_can_change(file) {
            return setting("include.path", &real.to_string_lossy());
        }
        let listed = self.list(file).filter(|_| depth <= MAX_INCLUDE_DEPTH);
        let Some(listed) = listed else {
            warn(format!(
                "git could not read {0}, so its settings don't apply inside. Try `git config --list --includes --file {0}`.",
                file.display()
            ));
            return String::new();
        };
        let mut text = String::new();
        for entry in listed.split('\0') {
            let (name, value) = match entry.split_once('\n') {
                Some((name, value)) => (name, Some(value)),
                None => (entry, None),
            };
            let Some(name) = Name::parse(name) else {
                continue;
            };
            match self.copy_setting(&name, value, file, depth) {
                Some(copied) => text += &copied,
                None => self.withhold(&name),
            }
        }
        text
    }

    fn list(&self, file: &Path) -> Option<Zeroizing<String>> {
        let output = Command::new(&self.git)
            .args(["config", "--null", "--list", "--no-includes", "--file"])
            .arg(std::path::absolute(file).ok()?)
            .env_clear()
            .current_dir("/")
            .stdin(Stdio::null())
            .output()
            .ok()?;
        let listed = Zeroizing::new(output.stdout);
        let text = String::from_utf8_lossy(&listed).into_owned();
        output.status.success().then(|| text.into())
    }

    /// Returns what stands for this setting inside, or `None` if it is withheld and the owner should hear of that.
    fn copy_setting(
        &mut self,
        name: &Name,
        value: Option<&str>,
        file: &Path,
        depth: usize,
    ) -> Option<String> {
        let text = value.unwrap_or_default();
        let whole_name = format!("{}.{}", name.section, name.key);
        let kind = name.kind();
        let has_secret_name = name
            .subsection
            .is_some_and(|name| name.contains("://") && may_hold_secret(name));
        match kind {
            Kind::Unneeded => return Some(String::new()),
            Kind::Rewrite => return self.copy_rewrite(name, text),
            _ if has_secret_name => return None,
            Kind::Include => return Some(self.copy_include(name, text, file, depth)),
            Kind::Signing => {
                let is_off = ["false", "no", "off", "0", ""].contains(&&*text.to_ascii_lowercase());
                if value.is_none() || !is_off {
                    self.signing.insert(whole_name);
                    return Some(String::new());
                }
            }
            Kind::Path => self.show_path(&whole_name, &self.expand(text)),
            Kind::Program => {
                let program = values::harmless_program(text)?;
                if let Ok(program) = which::which(self.expand(&program)) {
                    programs::show_installation(self.mounts, &program);
                }
            }
            Kind::Plain => {}
            Kind::Text if !may_hold_secret(text) => {}
            Kind::Alias if values::is_harmless_alias(text) => {}
            Kind::Text | Kind::Alias | Kind::Unknown => return None,
        }
        Some(name.with(value))
    }

    /// A condition stays a condition, since the workspace may hold several repositories.
    fn copy_include(&mut self, name: &Name, path: &str, from: &Path, depth: usize) -> String {
        let folder = from.parent().unwrap_or(from);
        let text = self.copy_file(&folder.join(self.expand(path)), depth + 1);
        let Some(condition) = name.subsection else {
            return text;
        };
        let copy = format!("{USUAL_HOME}/git/included-{}", self.included.len());
        self.included.push((PathBuf::from(&copy), text.into()));
        let condition = match condition.split_once(":./") {
            Some((kind @ ("gitdir" | "gitdir/i"), rest)) => {
                let real = from.canonicalize().unwrap_or_else(|_| from.to_owned());
                format!(
                    "{kind}:{}/{rest}",
                    real.parent().unwrap_or(folder).display()
                )
            }
            _ => condition.to_owned(),
        };
        setting(&format!("includeif.{condition}.path"), &format!("~/{copy}"))
    }

    fn copy_rewrite(&self, name: &Name, replaced: &str) -> Option<String> {
        let host = &self.github.host;
        let address = values::address_inside(name.subsection?, host)?;
        let is_to_provider = address.starts_with(&format!("{}://{host}/", host.scheme()));
        // Pushes to the provider go through Airlock, whatever way they take outside.
        if address == replaced || is_to_provider && name.key == "pushinsteadof" {
            return Some(String::new());
        }
        (!may_hold_secret(replaced))
            .then(|| setting(&format!("url.{address}.{}", name.key), replaced))
    }

    /// A relative path is in the repository, and so is there already.
    fn show_path(&mut self, name: &str, path: &Path) {
        if path.is_relative() || !path.exists() || path == Path::new("/dev/null") {
            return;
        }
        self.mounts.show_if_allowed(path);
        if self.mounts.is_there_inside(path) {
            links::warn_of_broken(self.mounts, path, 1);
        } else {
            warn(format!(
                "git's {name} doesn't apply inside, because {} can't be shown. Move it, or name its real place with --read.",
                path.display()
            ));
        }
    }

    fn expand(&self, path: &str) -> PathBuf {
        match path.strip_prefix("~/") {
            Some(rest) => self.mounts.home().join(rest),
            None => path.into(),
        }
    }

    /// A subsection is not named, since it may be an address with a token in it.
    fn withhold(&mut self, name: &Name) {
        let middle = if name.subsection.is_some() { ".*" } else { "" };
        self.withheld
            .insert(format!("{}{middle}.{}", name.section, name.key));
        if name.section == "filter" {
            self.withheld_filters
                .extend(name.subsection.map(str::to_owned));
        }
    }

    fn report(&self) {
        if !self.signing.is_empty() {
            warn(format!(
                "What the agent commits or tags is not signed, although you set {}, because your keys stay outside.",
                list_some(&self.signing)
            ));
        }
        if !self.withheld.is_empty() {
            warn(format!(
                "These git settings don't apply inside, since they may hold a secret: {}. If one holds none, you can \
                 set it in the repository with `git config`.",
                Vec::from_iter(self.withheld.iter().cloned()).join(", ")
            ));
        }
    }
}
