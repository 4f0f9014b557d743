//! Recognises the commands that download a server each time that they start it.

use airlock_daemon::actions::servers::Server;

const DOWNLOADERS: [&[&str]; 12] = [
    &["npx"],
    &["pnpx"],
    &["bunx"],
    &["uvx"],
    &["npm", "exec"],
    &["npm", "x"],
    &["pnpm", "dlx"],
    &["yarn", "dlx"],
    &["bun", "x"],
    &["pipx", "run"],
    &["uv", "tool", "run"],
    &["uv", "run", "--with"],
];

/// Returns how many of these words name a downloader, if they start with one.
pub fn words_at_start(words: &[&str]) -> Option<usize> {
    let (program, arguments) = words.split_first()?;
    let name = program.rsplit('/').next()?;
    DOWNLOADERS
        .iter()
        .find(|known| known[0] == name && arguments.starts_with(&known[1..]))
        .map(|known| known.len())
}

/// This looks at every word, since a downloader may follow `env`, `sh -c` or a proxy.
pub fn warning(command: &[String]) -> Option<String> {
    let words: Vec<&str> = command
        .iter()
        .flat_map(|word| word.split_whitespace())
        .collect();
    let downloader = (0..words.len()).find_map(|start| {
        let length = words_at_start(&words[start..])?;
        Some(words[start..start + length].join(" "))
    })?;
    let name = downloader.rsplit('/').next()?;
    Some(format!(
        "`{name}` downloads the server afresh at every start, and runs whatever it gets with the server's secrets. \
         Install a fixed version, and give that program as the command."
    ))
}

pub fn warning_for(server: &Server) -> Option<String> {
    let mut command = vec![server.program().to_string_lossy().into_owned()];
    command.extend_from_slice(server.arguments());
    warning(&command)
}
