//! Names the stand-ins for `gh` and `git push`, and the git settings that lead to them.
//!
//! `airlock shims` and `airlock-trusted confine` both install them.

pub const GH: &str = "gh";
pub const GIT_REMOTE_HELPER: &str = "git-remote-airlock";
/// Each is a link to `airlock`, which goes by the name that it was started under.
pub const PROGRAMS: [&str; 2] = [GH, GIT_REMOTE_HELPER];

/// git gives an address that starts with this to the remote helper.
const PUSH_SCHEME: &str = "airlock::";

/// Git LFS's hook would fail a push, since it can't upload to such an address. This variable has it send nothing.
pub const SKIP_LFS_UPLOADS: (&str, &str) = ("GIT_LFS_SKIP_PUSH", "1");

/// Returns the start of a GitHub host's web addresses. `gh` speaks plain HTTP to one host alone.
pub fn web_origin(host: &str) -> String {
    let scheme = if host == "github.localhost" {
        "http"
    } else {
        "https"
    };
    format!("{scheme}://{host}")
}

/// Returns the text of git settings that send pushes to this host, and no fetches, to the helper.
pub fn git_settings(host: &str) -> String {
    address_starts(host)
        .iter()
        .map(|start| format!("[url \"{PUSH_SCHEME}{start}\"]\n\tpushInsteadOf = {start}\n"))
        .collect()
}

fn address_starts(host: &str) -> Vec<String> {
    let over_http = [
        format!("https://{host}/"),
        format!("https://www.{host}/"),
        format!("http://{host}/"),
    ];
    over_http.into_iter().chain(ssh_starts(host)).collect()
}

/// Returns the ways in which the address of one of this host's repositories starts, over SSH.
pub fn ssh_starts(host: &str) -> [String; 3] {
    [
        format!("git@{host}:"),
        format!("ssh://git@{host}/"),
        format!("ssh://git@{host}:22/"),
    ]
}

/// The arguments with which git lists the settings that [`bypass_warnings`] reads.
pub const BYPASS_QUERY: [&str; 4] = [
    "config",
    "--null",
    "--get-regexp",
    r"^(remote\..*\.(url|pushurl)|url\..*\.pushinsteadof)$",
];

/// Describes each of git's settings under which a push to this host would miss the helper.
pub fn bypass_warnings(listing: &str, host: &str) -> Vec<String> {
    let starts = address_starts(host);
    let settings: Vec<(&str, &str)> = listing
        .split('\0')
        .filter_map(|setting| setting.split_once('\n'))
        .collect();
    let mut warnings = Vec::new();
    for &(key, value) in &settings {
        if !is_on_host(value, host) || key.contains(PUSH_SCHEME) || value.starts_with(PUSH_SCHEME) {
            continue;
        }
        let Some(rest) = key.strip_prefix("remote.") else {
            // The key is not repeated, since it holds an address that may hold a token.
            warnings.push(format!(
                "git's pushInsteadOf setting for {host} comes before Airlock's, so `git push` won't ask. Remove it."
            ));
            continue;
        };
        let (remote, kind) = rest.rsplit_once('.').unwrap_or_default();
        let push_key = format!("remote.{remote}.pushurl");
        let has_push_url = settings.iter().any(|(key, _)| *key == push_key);
        let is_rewritten = starts.iter().any(|start| value.starts_with(start));
        if kind == "pushurl" || !(has_push_url || is_rewritten) {
            warnings.push(format!(
                "git won't send a push to the remote {remote} through Airlock, because of its {kind}. \
                 Set {push_key} to {PUSH_SCHEME}OWNER/NAME."
            ));
        }
    }
    warnings
}

fn is_on_host(address: &str, host: &str) -> bool {
    let address = address.to_ascii_lowercase();
    address.split(['/', ':', '@']).any(|part| part == host)
}
