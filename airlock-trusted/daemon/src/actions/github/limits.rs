//! Checks the sizes that GitHub is known to refuse, so that nobody is asked to approve what must fail.

pub const TITLE_CHARS: usize = 256;
pub const RELEASE_NAME_CHARS: usize = 255;
pub const ASSET_NAME_CHARS: usize = 255;
pub const REPO_DESCRIPTION_CHARS: usize = 350;
pub const ASSIGNEES: usize = 10;
pub const WORKFLOW_INPUTS: usize = 25;
const LABEL_CHARS: usize = 50;

pub fn check_length(param: &str, text: Option<&str>, limit: usize) -> Result<(), String> {
    // GitHub trims text before it counts.
    match text.unwrap_or_default().trim().chars().count() {
        length if length > limit => Err(format!(
            "`{param}` has {length} characters, and GitHub takes at most {limit}"
        )),
        _ => Ok(()),
    }
}

pub fn check_count(param: &str, items: Option<&[String]>, limit: usize) -> Result<(), String> {
    match items.unwrap_or_default().len() {
        count if count > limit => Err(format!(
            "`{param}` has {count} items, and GitHub takes at most {limit}"
        )),
        _ => Ok(()),
    }
}

pub fn check_labels(param: &str, labels: Option<&[String]>) -> Result<(), String> {
    let lengths = labels
        .unwrap_or_default()
        .iter()
        .map(|label| label.chars().count());
    match lengths.max() {
        Some(length) if length > LABEL_CHARS => Err(format!(
            "`{param}` has a label of {length} characters, and GitHub takes at most {LABEL_CHARS}"
        )),
        _ => Ok(()),
    }
}
