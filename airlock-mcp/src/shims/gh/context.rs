//! Works out which repository and branch a command is about, as `gh` does.

use airlock_proto::text::excerpt;

use super::Result;
use super::reads;
use super::remotes::{self, Remote};
use super::repo::Repo;
use crate::shims::asker::Asker;
use crate::shims::checkout;

pub struct Context<'a> {
    pub asker: &'a Asker,
    /// The only host on which the daemon acts.
    host: String,
    /// The repository that `--repo` or `GH_REPO` names.
    named: Option<String>,
    pub remotes: Vec<Remote>,
}

/// A branch on GitHub that a local one may have been pushed to.
pub struct Head {
    pub repo: Repo,
    pub branch: String,
    /// The remote whose tracking branch shows where it is.
    pub remote: Option<String>,
}

impl<'a> Context<'a> {
    pub fn new(asker: &'a Asker, repo_flag: Option<&str>) -> Result<Self> {
        let host = asker.github_host()?;
        let flag = repo_flag.filter(|name| !name.is_empty());
        Ok(Self {
            asker,
            named: flag.map(str::to_owned).or_else(|| variable("GH_REPO")),
            remotes: remotes::on_host(&host),
            host,
        })
    }

    /// Whether the command may have nothing to do with the checkout that it runs in.
    pub fn is_repo_named(&self) -> bool {
        self.named.is_some()
    }

    pub fn repo(&self) -> Result<Repo> {
        let host = variable("GH_HOST").unwrap_or_else(|| self.host.clone());
        if let Some(named) = &self.named {
            // What was typed is not repeated, since an address may hold a token.
            let repo = Repo::parse(named, &host).ok_or(
                "--repo and GH_REPO take OWNER/NAME, HOST/OWNER/NAME or a repository's address.",
            )?;
            return self.on_own_host(repo);
        }
        self.check_host(&host)?;
        for remote in &self.remotes {
            // `gh repo set-default` writes this.
            match checkout::setting(&format!("remote.{}.gh-resolved", remote.name)).as_deref() {
                Some("base") => return Ok(remote.repo.clone()),
                Some(name) if let Some(repo) = Repo::parse(name, &host) => {
                    return self.on_own_host(repo);
                }
                _ => {}
            }
        }
        let first = self.remotes.first().ok_or_else(|| {
            format!(
                "This folder is not in a checkout with a remote on {host}. Pass --repo OWNER/NAME."
            )
        })?;
        Ok(first.repo.clone())
    }

    /// A request names no host, so a repository elsewhere would be taken for one on the daemon's.
    pub fn on_own_host(&self, repo: Repo) -> Result<Repo> {
        self.check_host(&repo.host)?;
        Ok(repo)
    }

    pub fn check_host(&self, host: &str) -> Result<()> {
        if host.trim().eq_ignore_ascii_case(&self.host) {
            return Ok(());
        }
        Err(format!(
            "Airlock acts on {} only, and this is for {}. Nothing was asked; tell the user if that host is meant.",
            self.host,
            excerpt(host)
        )
        .into())
    }

    pub fn remote_of(&self, repo: &Repo) -> Option<&str> {
        let name = repo.to_string();
        let mut remotes = self.remotes.iter();
        let remote = remotes.find(|remote| remote.repo.is_named(&name))?;
        Some(&remote.name)
    }

    /// `flag` is how the user can name a branch if the default one can't be found.
    pub fn default_branch(&self, repo: &Repo, flag: &str) -> Result<String> {
        let unread = match reads::repository(repo) {
            Ok(found) => return Ok(found.default_branch),
            Err(unread) => unread,
        };
        let as_cloned = || {
            let folder = format!("refs/remotes/{}/", self.remote_of(repo)?);
            let target = checkout::git(&["symbolic-ref", "--quiet", &format!("{folder}HEAD")])?;
            target.strip_prefix(&folder).map(str::to_owned)
        };
        as_cloned()
            .or_else(|| reads::default_branch_by_git(repo))
            .ok_or_else(|| {
                unread.explain(
                    &format!("The default branch of {repo}"),
                    &format!("Pass {flag} BRANCH."),
                )
            })
    }

    /// Lists where a local branch may be on GitHub, the likeliest place first.
    pub fn heads_of(&self, branch: &str, base: &Repo) -> Vec<Head> {
        let head_at = |remote: &str, branch: &str| {
            let known = self.remotes.iter().find(|known| known.name == remote);
            Some(Head {
                repo: match known {
                    Some(known) => known.repo.clone(),
                    None => remotes::repo_on(&self.host, remote)?,
                },
                branch: branch.to_owned(),
                remote: known.map(|known| known.name.clone()),
            })
        };
        let push_remote = checkout::push_remote(branch);
        let others = self.remotes.iter().map(|remote| &remote.name);
        let others = others.filter(|name| Some(*name) != push_remote.as_ref());
        let mut heads: Vec<Head> = (push_remote.iter().chain(others))
            .filter_map(|remote| head_at(remote, branch))
            .collect();
        // A branch often tracks the default one that it was made from, which is not where it goes.
        if let Some(remote) = checkout::setting(&format!("branch.{branch}.remote"))
            && let Some(merge) = checkout::setting(&format!("branch.{branch}.merge"))
            && let Some(tracked) = merge.strip_prefix("refs/heads/")
            && tracked != branch
            && self
                .default_branch(base, "--base")
                .is_ok_and(|default| default != tracked)
        {
            heads.extend(head_at(&remote, tracked));
        }
        heads
    }
}

impl Head {
    /// Names the branch as a pull request into `base` does.
    pub fn label(&self, base: &Repo) -> String {
        if self.repo.owner.eq_ignore_ascii_case(&base.owner) {
            self.branch.clone()
        } else {
            format!("{}:{}", self.repo.owner, self.branch)
        }
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
