//! Implements `doctor`, which checks what approved requests need before one fails for lack of it.

mod disk;
mod files;
mod grants;
mod harness_servers;
mod namespaces;
mod passkeys;
mod programs;
mod servers;
mod store;
pub(crate) mod team;

use airlock_daemon::home::Home;
use airlock_daemon::policy::Settings;
use airlock_proto::checkup::Checkup;

pub use self::servers::ServerLogs;

pub async fn examine(home: &Home, logs: ServerLogs) -> Checkup {
    let mut checkup = Checkup::default();
    let settings = Settings::load(home);
    let registry = settings.as_ref().ok().map(|settings| &*settings.registry);
    checkup.check(
        "files",
        "Their owners and modes are right.",
        files::home_problems(home, registry),
    );
    checkup.check("disk", "It takes a write.", disk::problem(home));
    store::examine(home, &mut checkup);
    let config_error = settings
        .as_ref()
        .err()
        .map(|error| format!("{error} (The checks that need it were left out.)"));
    checkup.check("configuration", "It is valid.", config_error);
    let Ok(settings) = settings else {
        return checkup;
    };
    let registry = &settings.registry;

    let secret_variables = registry.secret_variables();
    checkup.warn(
        "secrets",
        secret_variables.filter_map(crate::secret_files::warning),
    );
    checkup.warn("sockets", files::missing_sockets(registry));
    checkup.check(
        "executables",
        "They are there, and only this user or root can replace them.",
        files::executable_problems(registry),
    );
    programs::github(registry, &mut checkup).await;
    programs::read_tokens(registry, &mut checkup).await;
    programs::sandbox(registry, &mut checkup).await;
    programs::desktop(registry, &mut checkup);
    passkeys::examine(registry, &mut checkup);
    servers::examine(registry, logs, &mut checkup).await;
    harness_servers::examine(registry, &mut checkup);
    grants::examine(&settings, &mut checkup);
    checkup.warn("roles", team::warnings(home, &settings));
    if settings.policy.has_roles() {
        checkup.check("roles", "Every member has an account.", []);
    }
    checkup
}
