//! Checks that the page's address can have passkeys, and that the enrolled ones work there.

use airlock_daemon::actions::Registry;
use airlock_daemon::admin;
use airlock_daemon::config::NoPasskeys;
use airlock_daemon::server::passkey_notice;
use airlock_proto::checkup::Checkup;

pub fn examine(registry: &Registry, checkup: &mut Checkup) {
    let config = &registry.config;
    // A store that can't be read has failed a check of its own.
    let passkeys = admin::read_passkeys(&registry.home).unwrap_or_default();
    if let Some(notice) = passkey_notice(config, &passkeys) {
        return checkup.warn("passkeys", [notice.to_string()]);
    }
    let mut flags = config.rules.iter().flat_map(|rule| &rule.get_ref().passkey);
    let is_needed = flags.any(|flag| *flag.get_ref());
    match config.passkey_site() {
        Err(NoPasskeys::PageIsOff) if !is_needed => {}
        Err(cause) if is_needed => checkup.warn(
            "passkeys",
            [format!(
                "Nobody can meet the rules that ask for a passkey. {cause}"
            )],
        ),
        Err(cause) => checkup.warn("passkeys", [cause.to_string()]),
        Ok(site) => {
            let working = passkeys.iter().filter(|key| key.origin == site.origin);
            let note = format!("{} enrolled at {}.", working.count(), site.origin);
            checkup.note("passkeys", [note]);
        }
    }
}
