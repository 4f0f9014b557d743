//! The variables that a confined harness gets. All others stay outside.

use std::ffi::OsStr;
use std::path::Path;

use airlock_daemon::config::Agent;
use airlock_daemon::exec::local::sandbox::flags::{Flags, SYSTEM_PATH};
use airlock_proto::harness::Harness;

use super::logins::HomeFile;
use super::mounts::View;
use super::programs::{AIRLOCK_PROGRAMS, TOOLCHAIN_VARIABLES};

const EVERYDAY: &str = "USER LOGNAME SHELL TERM COLORTERM TERM_PROGRAM NO_COLOR LANG LANGUAGE TZ EDITOR VISUAL PAGER \
    GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL \
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy";
const CERTIFICATES: [&str; 5] = [
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
];

/// No cloud or GitHub credential is among them, even where a harness can reach a model with one.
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
    let of_harness = harness.into_iter().flat_map(|one| {
        model_variables(one)
            .split_whitespace()
            .chain([one.state_variable()])
    });
    let mut names: Vec<&str> = EVERYDAY.split_whitespace().chain(of_harness).collect();
    names.extend(CERTIFICATES.into_iter().chain(TOOLCHAIN_VARIABLES));
    names.extend(agent.pass_env.iter().map(|name| &**name));
    let is_passed = |name: &OsStr| {
        name.to_str()
            .is_some_and(|name| name.starts_with("LC_") || names.contains(&name))
    };
    let own = [
        ("HOME".into(), home.into()),
        ("PATH".into(), search_path().into()),
    ];
    for (name, value) in std::env::vars_os()
        .filter(|(name, _)| is_passed(name))
        .chain(own)
    {
        flags.add([OsStr::new("--setenv"), &name, &value]);
    }
}

/// `resolv.conf` is often a link into `/run`, which is not shown.
pub fn show_network_files(view: &mut View) {
    for path in CERTIFICATES
        .iter()
        .filter_map(std::env::var_os)
        .chain(["/etc/resolv.conf".into(), "/etc/hosts".into()])
    {
        view.offer(Path::new(&path));
    }
}

/// Harnesses run commands in a login shell, whose `PATH` `/etc/profile` resets.
pub fn profile() -> HomeFile {
    (
        ".profile",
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
