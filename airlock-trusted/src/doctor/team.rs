//! Finds what would surprise a team in its roles and accounts. It may be intended, so these are only warnings.

use airlock_daemon::admin;
use airlock_daemon::home::Home;
use airlock_daemon::policy::Settings;

pub const NO_ROLES: &str = "There are several reviewers and no roles, so each can approve any request alone, \
    and can add and remove reviewers. To limit that, add a [roles.NAME] table with `members` to config.toml.";

pub fn warnings(home: &Home, settings: &Settings) -> Vec<String> {
    let mut warnings = settings.role_warnings();
    // A home may have no database yet, and one that can't be read is another check's business.
    let Ok(accounts) = admin::read_accounts(home) else {
        return warnings;
    };
    let names: Vec<&str> = accounts.iter().map(|one| one.name.as_str()).collect();
    let passkeys: Vec<_> = accounts
        .iter()
        .flat_map(|one| one.passkeys.clone())
        .collect();
    warnings.extend(settings.members_without_account(&names));
    warnings.extend(settings.members_without_passkey(&names, &passkeys));
    warnings.extend(
        names
            .iter()
            .filter_map(|name| settings.warn_of_no_role(name)),
    );
    if accounts.len() > 1 && !settings.policy.has_roles() {
        warnings.push(NO_ROLES.to_owned());
    }
    warnings
}
