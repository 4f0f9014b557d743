//! Chooses the environment variables that a confined harness gets. All others stay outside.

use std::ffi::OsStr;
use std::path::Path;

use airlock_daemon::config::Agent;
use airlock_daemon::exec::local::sandbox::flags::{Flags, SYSTEM_PATH};
use airlock_proto::harness::Harness;
use airlock_proto::shims::SKIP_LFS_UPLOADS;

use super::programs::AIRLOCK_PROGRAMS;
use super::{HomeFile, Mounts, NETWORK_FILES, toolchains};

const COMMON_VARIABLES: &str = "USER LOGNAME SHELL TERM COLORTERM TERM_PROGRAM NO_COLOR LANG LANGUAGE TZ EDITOR VISUAL PAGER \
    GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL EMAIL GIT_EDITOR GIT_PAGER \
    GIT_LFS_SKIP_SMUDGE GIT_TERMINAL_PROMPT AIRLOCK_REASON AIRLOCK_WAIT_SECONDS \
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy";
const CERTIFICATE_VARIABLES: [&str; 5] = [
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
];

/// Lists the variables that a harness needs to reach its model. Cloud and GitHub credentials are left out, even
/// where a harness could use one for that.
fn model_variables(harness: Harness) -> &'static str {
    match harness {
        Harness::Hermes => {
            "OPENROUTER_API_KEY OPENAI_API_KEY OPENAI_BASE_URL ANTHROPIC_API_KEY ANTHROPIC_TOKEN ANTHROPIC_BASE_URL \
             GEMINI_API_KEY GOOGLE_API_KEY DEEPSEEK_API_KEY XAI_API_KEY KIMI_API_KEY GLM_API_KEY MINIMAX_API_KEY \
             DASHSCOPE_API_KEY NVIDIA_API_KEY OLLAMA_API_KEY OLLAMA_BASE_URL"
        }
        Harness::Claude => {
            "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_BASE_URL ANTHROPIC_MODEL CLAUDE_CODE_OAUTH_TOKEN"
        }
        Harness::Codex => "OPENAI_API_KEY OPENAI_BASE_URL CODEX_API_KEY",
        Harness::Gemini => {
            "GEMINI_API_KEY GEMINI_MODEL GOOGLE_API_KEY GOOGLE_GEMINI_BASE_URL GOOGLE_CLOUD_PROJECT \
             GOOGLE_CLOUD_LOCATION GOOGLE_GENAI_USE_VERTEXAI"
        }
    }
}

pub fn set(flags: &mut Flags, agent: &Agent, harness: Option<Harness>, home: &Path) {
    let mut names: Vec<&str> = COMMON_VARIABLES.split_whitespace().collect();
    if let Some(harness) = harness {
        names.extend(model_variables(harness).split_whitespace());
        names.push(harness.state_variable());
    }
    names.extend(CERTIFICATE_VARIABLES);
    names.extend(agent.pass_env.iter().map(|name| &**name));
    let is_passed = |name: &OsStr| {
        name.to_str().is_some_and(|name| {
            name.starts_with("LC_") || names.contains(&name) || toolchains::is_passed_variable(name)
        })
    };
    let overrides = [
        ("HOME".into(), home.into()),
        ("PATH".into(), search_path().into()),
        (SKIP_LFS_UPLOADS.0.into(), SKIP_LFS_UPLOADS.1.into()),
    ];
    for (name, value) in std::env::vars_os()
        .filter(|(name, _)| is_passed(name))
        .chain(overrides)
    {
        flags.add([OsStr::new("--setenv"), &name, &value]);
    }
}

/// Shows the certificates and the resolver's files. `resolv.conf` is often a link into `/run`, which is not shown.
pub fn show_network_files(mounts: &mut Mounts) {
    for path in CERTIFICATE_VARIABLES
        .iter()
        .filter_map(std::env::var_os)
        .chain(NETWORK_FILES.map(Into::into))
    {
        mounts.show_if_allowed(Path::new(&path));
    }
}

/// Returns a `.profile` that restores `PATH`. Harnesses run commands in a login shell, where `/etc/profile` resets
/// it.
pub fn profile() -> HomeFile {
    (
        ".profile".into(),
        format!(
            "export PATH={}\n",
            shlex::try_quote(&search_path()).unwrap_or_default()
        )
        .into(),
    )
}

fn search_path() -> String {
    format!(
        "{AIRLOCK_PROGRAMS}:{}",
        std::env::var("PATH").as_deref().unwrap_or(SYSTEM_PATH)
    )
}
