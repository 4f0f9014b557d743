//! Finds what would surprise a team in its roles and accounts. It may be intended, so these are only warnings.

use airlock_daemon::admin;
use airlock_daemon::home::Home;
use airlock_daemon::policy::Settings;

pub const NO_ROLES: &str = "There are several reviewers and no roles, so each can approve any request alone, \
    and can add and remove reviewers. To limit that, add a [roles.NAME] table with `members` to config.toml.";

pub fn warnings(home: &Home, settings: &Settings) -> Vec<String> {
    let mut warnings = settings.role_warnings();
    // A home may have no database yet, and one that can't be read is another check's business.
    let Ok(accounts) = admin::reviewer_names(home) else {
        return warnings;
    };
    let accounts: Vec<&str> = accounts.iter().map(String::as_str).collect();
    warnings.extend(settings.members_without_account(&accounts));
    if accounts.len() > 1 && !settings.policy.has_roles() {
        warnings.push(NO_ROLES.to_owned());
    }
    warnings
}
