//! Finds out why bubblewrap can't start, and gives the steps that mend it.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::fs::{StatVfsMountFlags, statvfs};

const APPARMOR_RESTRICTION: &str = "kernel.apparmor_restrict_unprivileged_userns";
/// Each is a kernel setting that forbids user namespaces when it is 0, and a value that allows them.
const SWITCHES: [(&str, &str); 2] = [
    ("user.max_user_namespaces", "15000"),
    ("kernel.unprivileged_userns_clone", "1"),
];

/// Call this only once the sandbox has failed, since a restriction that has an exception still shows as set.
pub fn steps(bwrap: &Path) -> Vec<String> {
    let mut steps = Vec::new();
    if lacks_bind_fd(bwrap) {
        steps.push(format!(
            "{} has no --bind-fd, which came with bubblewrap 0.10. Install your system's updates, which may add it \
             to an older version, or give a newer one's path as `sandbox.bwrap`.",
            bwrap.display()
        ));
    }
    for (name, value) in SWITCHES {
        if kernel_setting(name).as_deref() == Some("0") {
            steps.push(format!(
                "User namespaces are turned off. Turn them on with `sudo sysctl {name}={value}`, and keep that \
                 setting in /etc/sysctl.d."
            ));
        }
    }
    if statvfs("/proc/sys").is_ok_and(|mount| mount.f_flag.contains(StatVfsMountFlags::RDONLY)) {
        steps.push(
            "/proc/sys is read-only, as it is in many containers. The sandbox for commands must write there, though \
             `confine` need not. Run the daemon outside the container, or mount /proc/sys writable."
                .to_owned(),
        );
    }
    if kernel_setting(APPARMOR_RESTRICTION).as_deref() == Some("1")
        && let Ok(program) = std::env::current_exe()
    {
        steps.extend(apparmor_steps(&program));
    }
    steps
}

/// This is the profile in `packaging/apparmor`, for wherever this program is installed.
fn apparmor_steps(program: &Path) -> [String; 4] {
    // In a profile, `?` matches any one byte. So no character of the path can mean something to AppArmor or a shell.
    let pattern: String = program
        .as_os_str()
        .as_encoded_bytes()
        .iter()
        .map(|byte| char::from(*byte))
        .map(|c| {
            if c.is_ascii_alphanumeric() || "/._-".contains(c) {
                c
            } else {
                '?'
            }
        })
        .collect();
    let name = pattern.trim_start_matches('/').replace(['/', '?'], ".");
    let profile =
        format!("abi <abi/4.0>, profile {name} {pattern} flags=(unconfined) {{ userns, }}");
    [
        "AppArmor restricts user namespaces here, as on Ubuntu 24.04. These steps allow them to Airlock:".to_owned(),
        format!("1. echo '{profile}' | sudo tee /etc/apparmor.d/{name}"),
        format!("2. sudo apparmor_parser --replace /etc/apparmor.d/{name}"),
        "3. Restart the daemon, and run `airlock-trusted doctor` again.".to_owned(),
    ]
}

fn lacks_bind_fd(bwrap: &Path) -> bool {
    let help = Command::new(bwrap)
        .arg("--help")
        .env_clear()
        .stdin(Stdio::null())
        .output();
    help.is_ok_and(|help| {
        help.status.success() && !String::from_utf8_lossy(&help.stdout).contains("--bind-fd")
    })
}

fn kernel_setting(name: &str) -> Option<String> {
    let path = Path::new("/proc/sys").join(name.replace('.', "/"));
    Some(fs::read_to_string(path).ok()?.trim().to_owned())
}
