//! Validates the names of branches, tags and commits by git's rules. Each error completes a sentence about a
//! parameter.

use airlock_proto::text::excerpt;

/// GitHub's limit on the length of a ref's full name.
const MAX_BYTES: usize = 255;

pub fn branch(typed: &str) -> Result<&str, String> {
    short_name(typed, "branch", "refs/heads/")
}

pub fn tag(typed: &str) -> Result<&str, String> {
    short_name(typed, "tag", "refs/tags/")
}

fn short_name<'a>(typed: &'a str, kind: &str, prefix: &str) -> Result<&'a str, String> {
    match any(typed)? {
        // Git allows a branch that is itself called `refs/heads/x`, so this could mean either.
        name if name.starts_with("refs/") => {
            Err(format!("must be the {kind}'s own name, without {prefix}"))
        }
        "HEAD" => Err(format!("can't be HEAD: name the {kind}")),
        name => Ok(name),
    }
}

/// Accepts what `git check-ref-format --branch` accepts.
pub fn any(typed: &str) -> Result<&str, String> {
    let name = typed.trim_ascii();
    let is_bad_part =
        |part: &str| part.is_empty() || part.starts_with('.') || part.ends_with(".lock");
    let cause = match name {
        _ if name.len() > MAX_BYTES => {
            return Err(format!("is over the limit of {MAX_BYTES} bytes"));
        }
        _ if name.contains(|c: char| c.is_ascii_control() || " ~^:?*[\\".contains(c)) => {
            "hold a space, a control character or any of ~ ^ : ? * [ \\"
        }
        _ if name.contains("..") || name.contains("@{") || name == "@" => "hold .. or @{, or be @",
        _ if name.starts_with('-') || name.ends_with('.') => "start with - or end with a dot",
        _ if name.split('/').any(is_bad_part) => {
            "have a part that is empty, starts with a dot or ends in .lock"
        }
        _ => return Ok(name),
    };
    Err(format!(
        "is {}, but git lets no name {cause}",
        excerpt(typed)
    ))
}

/// Strips the prefix that says whether a ref is a branch or a tag.
pub fn short(name: &str) -> &str {
    let name = name.strip_prefix("refs/").unwrap_or(name);
    ["heads/", "tags/"]
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))
        .unwrap_or(name)
}

pub fn sha(typed: &str) -> Result<String, String> {
    hex(typed, 40).ok_or_else(|| {
        format!(
            "must be a commit's full id of 40 hexadecimal digits, not {}",
            excerpt(typed)
        )
    })
}

/// Accepts a commit's id or the start of one, `HEAD`, or a branch by its short or its full name.
pub fn commit(typed: &str) -> Result<String, String> {
    if let Some(id) = hex(typed, 4) {
        return Ok(id);
    }
    let name = typed.trim();
    if name.eq_ignore_ascii_case("HEAD") || name == "@" {
        return Ok("HEAD".to_owned());
    }
    let is_too_long_for_an_id =
        name.len() > 40 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    match branch(name.strip_prefix("refs/heads/").unwrap_or(name)) {
        Ok(_) if !is_too_long_for_an_id => Ok(name.to_owned()),
        _ => Err(format!(
            "must be HEAD, a branch, or a commit's id as `git rev-parse` prints it, not {}",
            excerpt(typed)
        )),
    }
}

/// A commit's id or its start, in lowercase.
fn hex(typed: &str, fewest_digits: usize) -> Option<String> {
    let id = typed.trim();
    let fits =
        (fewest_digits..=40).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    fits.then(|| id.to_ascii_lowercase())
}
