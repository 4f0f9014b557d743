//! Writes the man pages and shell completions into a `share` folder. It is not shipped, and so nor are its crates.

use std::path::PathBuf;
use std::{env, fs, io};

use clap_complete::Shell;

fn main() -> io::Result<()> {
    let share = env::args_os()
        .nth(1)
        .map(PathBuf::from)
        .ok_or_else(|| io::Error::other("usage: airlock-manuals DIR"))?;
    let folder = |name: &str| fs::create_dir_all(share.join(name)).map(|()| share.join(name));
    for mut command in airlock_mcp::cli::definitions()
        .into_iter()
        .chain([airlock_trusted::cli::definition()])
    {
        let name = command.get_name().to_owned();
        clap_mangen::generate_to(command.clone(), folder("man/man1")?)?;
        for (shell, place, file) in [
            (Shell::Bash, "bash-completion/completions", name.clone()),
            (
                Shell::Fish,
                "fish/vendor_completions.d",
                format!("{name}.fish"),
            ),
            (Shell::Zsh, "zsh/vendor-completions", format!("_{name}")),
        ] {
            clap_complete::generate(
                shell,
                &mut command,
                &name,
                &mut fs::File::create(folder(place)?.join(file))?,
            );
        }
    }
    Ok(())
}
