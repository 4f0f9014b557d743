//! Makes the served git repository follow a branch's deletion or a merge through the REST API.

use std::path::Path;

use super::{Request, World, git};

/// Call this only for a write that succeeded.
pub fn apply(git_dir: &Path, request: &Request, world: &mut World) {
    let segments = request.segments();
    let segments: Vec<&str> = segments.iter().map(String::as_str).collect();
    let ["repos", "acme", "app", path @ ..] = segments.as_slice() else {
        return;
    };
    match path {
        ["git", "refs", name @ ..] if request.method == "DELETE" => {
            git(
                git_dir,
                &["update-ref", "-d", &format!("refs/{}", name.join("/"))],
            );
        }
        ["pulls", number, "merge"] => {
            let repo = world.repos.get_mut("acme/app").unwrap();
            let pull = repo.pull(number.parse().unwrap()).clone();
            let (_, head) = pull.merged.unwrap();
            let base = format!("refs/heads/{}", pull.base);
            if git(git_dir, &["rev-list", "--ignore-missing", "-1", &head]).is_empty() {
                // The test made this pull request up, with no commits.
                return;
            }
            let tree = git(git_dir, &["merge-tree", "--write-tree", &base, &head]);
            let merge = git(
                git_dir,
                &[
                    "commit-tree",
                    "-p",
                    &base,
                    "-p",
                    &head,
                    "-m",
                    "Merge",
                    &tree,
                ],
            );
            git(git_dir, &["update-ref", &base, &merge]);
            repo.branches.insert(pull.base, merge);
        }
        _ => {}
    }
}
