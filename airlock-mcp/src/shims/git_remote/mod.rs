//! Runs `git-remote-airlock`, the remote helper through which `git push` becomes requests.

mod address;
mod protocol;
mod refs;
mod remote;
mod requests;

use std::ffi::OsString;
use std::io::{self, BufRead};
use std::process::ExitCode;

use self::remote::Remote;
use self::requests::Requests;
use super::asker::Asker;
use super::checkout;
use super::not_done::NotDone;
use crate::cli::output::{print, print_notice};

// The fuzz targets call these parsers.
pub use self::address::Address;
pub use self::protocol::{Command, Lease, Refspec, Setting, parse};

const USAGE: &str =
    "git starts this program by itself, for `git push`. `airlock shims DIR` sets that up.";

struct Helper {
    /// The remote's name, or its address if it has none.
    remote_name: String,
    url: String,
    remote: Remote,
    requests: Requests,
    is_dry_run: bool,
    leases: Vec<Lease>,
    refspecs: Vec<Refspec>,
    has_failed: bool,
}

pub fn run(words: Vec<OsString>) -> ExitCode {
    let [remote_name, address] = words.as_slice() else {
        print_notice(USAGE);
        return ExitCode::from(2);
    };
    let helper = Helper::new(&remote_name.to_string_lossy(), &address.to_string_lossy());
    match helper.and_then(Helper::serve) {
        Ok(()) => ExitCode::SUCCESS,
        Err(not_done) => not_done.report(),
    }
}

impl Helper {
    fn new(remote_name: &str, address: &str) -> Result<Self, NotDone> {
        let asker = Asker::new("git push")?;
        let Address { repo, url } = Address::parse(address, &asker.github_host()?)?;
        let path = checkout::folder()
            .and_then(|folder| folder.into_os_string().into_string().ok())
            .ok_or_else(|| {
                "Airlock only pushes, and only from a repository whose path is valid UTF-8."
                    .to_owned()
            })?;
        Ok(Self {
            remote_name: remote_name.to_owned(),
            url,
            remote: Remote {
                refs: Default::default(),
                tracked: refs::tracked_branches(remote_name),
            },
            requests: Requests { asker, repo, path },
            is_dry_run: false,
            leases: Vec::new(),
            refspecs: Vec::new(),
            has_failed: false,
        })
    }

    fn serve(mut self) -> Result<(), NotDone> {
        let lost = |error| format!("The connection to git was lost: {error}. Push again.");
        for line in io::stdin().lock().split(b'\n') {
            let answer = match protocol::parse(&line.map_err(lost)?)? {
                Command::Capabilities => "option\npush\n\n".to_owned(),
                Command::Option(setting) => self.set(setting)?.to_owned(),
                Command::ListForPush => self.list()?,
                Command::Push(refspec) => {
                    self.refspecs.push(refspec);
                    continue;
                }
                Command::EmptyLine if self.refspecs.is_empty() => break,
                Command::EmptyLine => self.push(),
            };
            print(&answer).map_err(lost)?;
        }
        if !self.has_failed {
            self.requests.asker.finish();
        }
        Ok(())
    }

    /// A refusal ends the helper, since git would go on without some of the options that are declined.
    fn set(&mut self, setting: Setting) -> Result<&'static str, String> {
        match setting {
            Setting::DryRun(is_dry_run) => self.is_dry_run = is_dry_run,
            Setting::Lease(lease) => self.leases.push(lease),
            Setting::Harmless => {}
            Setting::Refused(flag) => return Err(refusal_of(flag)),
            Setting::Unknown => return Ok("unsupported\n"),
        }
        Ok("ok\n")
    }

    fn list(&mut self) -> Result<String, String> {
        if checkout::is_mirror(&self.remote_name) {
            return Err(refusal_of("--mirror"));
        }
        self.remote.refs = refs::remote_refs(&self.url).unwrap_or_else(|| {
            print_notice(&format!(
                "{} can't be read from here, so this push goes by what was last fetched",
                self.requests.repo
            ));
            self.remote.tracked.clone()
        });
        let mut listing = String::new();
        for (name, id) in &self.remote.refs {
            listing += &format!("{id} {name}\n");
        }
        // git refuses to delete what isn't listed, so it would fail after a late approval.
        for (name, branch) in self.remote.vanished_branches() {
            if self.requests.awaits_deletion_of(branch) {
                listing += &format!("? {name}\n");
            }
        }
        Ok(listing + "\n")
    }

    /// Answers with one line for each ref that git has sent.
    fn push(&mut self) -> String {
        let refspecs = std::mem::take(&mut self.refspecs);
        // git doesn't tell a helper of `--mirror`, which shows only in refs such as these.
        let has_other_refs = refspecs
            .iter()
            .any(|refspec| !remote::is_branch_or_tag(&refspec.destination));
        let outcomes = if has_other_refs {
            let reason = "Airlock pushes only branches and tags, so no other ref and no --mirror; nothing was asked for";
            vec![Err(reason.to_owned()); refspecs.len()]
        } else {
            self.outcomes_of(&refspecs)
        };
        let mut answer = String::new();
        for (refspec, outcome) in refspecs.iter().zip(outcomes) {
            self.has_failed |= outcome.is_err();
            answer += &match outcome {
                Ok(()) => format!("ok {}\n", refspec.destination),
                Err(reason) => format!("error {} {reason}\n", refspec.destination),
            };
        }
        answer + "\n"
    }

    /// Asks for every ref that is not refused here.
    fn outcomes_of(&mut self, refspecs: &[Refspec]) -> Vec<Result<(), String>> {
        let mut outcomes = Vec::new();
        let mut calls = Vec::new();
        for refspec in refspecs {
            let name = &refspec.destination;
            let lease = self.leases.iter().find(|lease| lease.name == *name);
            let change = self.remote.change_for(refspec, lease);
            if let Ok(change) = &change {
                calls.push(self.requests.call_for(change, self.remote.refs.get(name)));
            }
            outcomes.push(change.map(drop).map_err(str::to_owned));
        }
        if self.is_dry_run {
            for call in &calls {
                print_notice(&requests::describe(call));
            }
            return outcomes;
        }
        let asked = outcomes.iter_mut().filter(|outcome| outcome.is_ok());
        for (outcome, result) in asked.zip(self.requests.ask(&calls)) {
            *outcome = result;
        }
        outcomes
    }
}

fn refusal_of(flag: &str) -> String {
    format!(
        "Airlock can't honour {flag}, so nothing was asked for. Push without it, or without the git setting that turns it on."
    )
}
