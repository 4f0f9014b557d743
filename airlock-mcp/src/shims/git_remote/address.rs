//! Finds the repository in the address that git pushes to, and refuses one on another host.

use airlock_proto::shims::web_origin;
use airlock_proto::text::excerpt;

#[derive(Debug, PartialEq)]
pub struct Address {
    /// It is written as `owner/name`.
    pub repo: String,
    /// The address from which the agent may be able to read that repository.
    pub url: String,
}

impl Address {
    /// Takes a URL, `git@HOST:OWNER/NAME`, or `OWNER/NAME` alone, which is on `github_host`.
    pub fn parse(text: &str, github_host: &str) -> Result<Self, String> {
        let on_host = match text.split_once("://") {
            Some((scheme, rest)) => {
                let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
                let usual_port = if scheme == "ssh" { ":22" } else { ":443" };
                Some((authority.trim_end_matches(usual_port), path))
            }
            None => text.split_once(':'),
        };
        let Some((authority, path)) = on_host else {
            return Ok(Self {
                repo: repo_in(text)?,
                url: format!("{}/{text}", web_origin(github_host)),
            });
        };
        // What comes before an `@` may be a token, so it is never repeated.
        let host = authority
            .rsplit('@')
            .next()
            .unwrap_or_default()
            .to_ascii_lowercase();
        if host != github_host && host.strip_prefix("www.") != Some(github_host) {
            return Err(format!(
                "This remote is on {}, but this Airlock works on {github_host}, so nothing was asked for. Tell the user.",
                excerpt(&host)
            ));
        }
        Ok(Self {
            repo: repo_in(path)?,
            url: text.to_owned(),
        })
    }
}

/// The daemon checks the names in full. This only keeps it from reading them as another address.
fn repo_in(path: &str) -> Result<String, String> {
    let path = path.trim_matches('/');
    let repo = path.strip_suffix(".git").unwrap_or(path);
    let is_name = |name: &str| {
        !name.is_empty()
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    match repo.split_once('/') {
        Some((owner, name)) if is_name(owner) && is_name(name) => Ok(repo.to_owned()),
        _ => Err("This remote's address doesn't end in OWNER/NAME. Correct it with `git remote set-url`.".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_address_gives_the_repository() {
        for text in [
            "acme/app.git",
            "https://github.com/acme/app",
            "https://me:secret@www.GitHub.com:443/acme/app.git/",
            "git@github.com:acme/app.git",
            "git@github.com:/acme/app",
            "ssh://git@github.com:22/acme/app.git",
        ] {
            assert_eq!(
                Address::parse(text, "github.com").unwrap().repo,
                "acme/app",
                "{text}"
            );
        }
    }

    #[test]
    fn another_host_is_refused_and_no_token_is_repeated() {
        for text in [
            "https://secret@example.com/acme/app",
            "https://github.com.example.com/acme/app",
            "https://github.com@example.com/acme/app",
            "https://github.com:8443/acme/app",
            "git@example.com:acme/app",
            "example.com/acme/app",
            "https://github.com/acme/app?secret",
        ] {
            let refusal = Address::parse(text, "github.com").unwrap_err();
            assert!(!refusal.contains("secret"), "{refusal}");
        }
    }
}
