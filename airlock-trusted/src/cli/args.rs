//! Defines the commands and their flags.

use std::path::PathBuf;

use airlock_proto::batch::AnyId;
use airlock_proto::digest::Digest;
use airlock_proto::request::RequestId;
use clap::{Parser, Subcommand};

/// The approval gate that holds the credentials.
///
/// With no command, it sets up a home on the first run, starts the daemon and opens the console. If a
/// daemon is already running, it attaches to that.
#[derive(Parser)]
#[command(name = "airlock-trusted", version)]
pub struct Args {
    /// Airlock's folder [default: $AIRLOCK_HOME, else ~/.airlock]
    #[arg(long, global = true, value_name = "DIR")]
    pub home: Option<PathBuf>,
    /// The socket of a daemon that runs as another user [default: the home's, or with no home /run/airlock/reviewer.sock]
    #[arg(
        long,
        global = true,
        value_name = "PATH",
        env = "AIRLOCK_REVIEWER_SOCKET"
    )]
    pub reviewer_socket: Option<PathBuf>,
    /// Your reviewer name; optional when there is one reviewer
    #[arg(long, global = true, value_name = "NAME")]
    pub reviewer: Option<String>,
    /// Read the passphrase from the first line of a file, and don't ask
    #[arg(long, global = true, value_name = "FILE")]
    pub passphrase_file: Option<PathBuf>,
    #[command(subcommand)]
    pub verb: Option<Verb>,
}

#[derive(Subcommand)]
pub enum Verb {
    /// Create the home, its key, its configuration and the first reviewer
    Init {
        /// Also let this Unix group reach the console, at /run/airlock/reviewer.sock
        #[arg(long, value_name = "GROUP")]
        reviewer_group: Option<String>,
    },
    /// Run the daemon alone; SIGHUP reloads the configuration
    Serve,
    /// Open the console of a running daemon
    Console,
    /// See the whole flow in a throwaway home; needs no account
    Demo,
    /// Run a harness in a sandbox, out of reach of your credentials
    Confine(super::confine::Confine),
    /// Set up an agent
    #[command(subcommand)]
    Agent(AgentVerb),
    /// Put another MCP server, and its secrets, behind the gate; needs no daemon and no login
    #[command(subcommand)]
    Server(super::server::ServerVerb),
    /// Have the running daemon read its configuration again
    Reload,
    /// List the requests that are not final
    List {
        /// Include final requests, newest first
        #[arg(long)]
        all: bool,
        /// Like --all, but only requests that contain all of these words
        #[arg(long, value_name = "WORDS")]
        search: Option<String>,
        /// How many requests to show, with --all or --search
        #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=1000))]
        limit: u32,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show a request or a batch with its exact plan, and the plan's digest
    Show {
        id: AnyId,
        /// Print the body exactly as it is sent, and the command word by word
        #[arg(long, conflicts_with = "json")]
        raw: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Approve and execute a request, or a batch's pending steps; exits 0 only if all was executed
    ///
    /// It exits 3 if your approval was stored and more are needed.
    Approve {
        id: AnyId,
        /// The digest that `show` printed: confirms that you read that plan
        #[arg(long, value_name = "DIGEST")]
        plan: Digest,
    },
    /// Deny a pending request, or a batch's pending steps
    Deny {
        id: AnyId,
        /// What the agent is told
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
    },
    /// Run a request again after a failed or uncertain attempt
    ///
    /// It exits 3 if your approval of the retry was stored and more are needed.
    Retry {
        id: RequestId,
        /// The digest that `show` printed: confirms that you read that plan
        #[arg(long, value_name = "DIGEST")]
        plan: Digest,
        /// Confirm that the uncertain attempt had no effect, when the verifier can't tell
        #[arg(long)]
        checked: bool,
    },
    /// Give up on a request after a failed or uncertain attempt
    Close {
        id: RequestId,
        /// What the agent is told
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
        /// State that you did it by hand
        #[arg(long)]
        manually_executed: bool,
    },
    /// Look for a request's effect, with a read-only check
    Verify { id: RequestId },
    /// Let the agent ask again at once for something that you denied
    Lift { id: RequestId },
    /// Show the last ledger entries, of one request or of all
    Log {
        id: Option<RequestId>,
        /// How many entries to show
        #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=1000))]
        limit: u32,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Add, remove or change a reviewer
    #[command(subcommand)]
    Reviewer(ReviewerVerb),
    /// Set up the page, to approve from a browser or a phone
    #[command(subcommand)]
    Web(WebVerb),
    /// Let one action of one agent run without review for a few minutes
    #[command(subcommand)]
    Bypass(BypassVerb),
    /// Test your notification commands
    #[command(subcommand)]
    Notify(NotifyVerb),
    /// Write the signed ledger to standard output; needs no daemon and no login
    Export,
    /// Check the files, the ledger, gh's login, the sandbox and the servers, and say how to fix what fails
    Doctor {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Copy the key, the database, the configuration and your actions; the daemon may be running
    Backup {
        /// A folder to create
        #[arg(value_name = "DIR")]
        to: PathBuf,
    },
    /// Make a home from a backup; cancels its pending requests and closes its approved ones
    Restore {
        /// A folder that `backup` made
        #[arg(value_name = "DIR")]
        from: PathBuf,
        /// Replace an existing home, and move its files aside
        #[arg(long)]
        replace: bool,
    },
    /// Validate the configuration and your own actions; needs no daemon and no login
    Check,
    /// Show the plan of a request and the rule that would decide it; runs nothing
    Explain {
        action: String,
        /// Repeat a key to make a list
        #[arg(value_name = "KEY=VALUE", value_parser = airlock_proto::lenient::pair)]
        arguments: Vec<(String, String)>,
        /// The agent that would ask; optional when there is one agent, or one called default
        #[arg(long, value_name = "NAME")]
        agent: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

#[derive(Subcommand)]
pub enum AgentVerb {
    /// Save a read-only GitHub token from standard input, for the agent to read private repositories with
    ///
    /// Make a fine-grained token at https://github.com/settings/personal-access-tokens/new, for the repositories
    /// that the agent may read, with read-only access to Contents, Issues, Pull requests, Actions and Commit
    /// statuses. `confine` hands it to gh and git. This command needs no daemon and no login.
    Token {
        /// Whose token it is; optional when there is one agent, or one called default
        #[arg(long, value_name = "NAME")]
        agent: Option<String>,
    },
}

#[derive(Subcommand)]
pub enum WebVerb {
    /// Turn the page on, and show a one-time address and QR code that enrol your passkey and log you in
    ///
    /// On a first run it sets up the home too. If no daemon is running, it starts one in this terminal.
    Enable {
        /// The page's address as a browser sees it, such as https://box.example.ts.net [default: http://localhost:PORT]
        #[arg(long, value_name = "URL")]
        origin: Option<String>,
        /// The port on which the page listens, on loopback only [default: 8788]
        #[arg(long, value_name = "PORT", value_parser = clap::value_parser!(u16).range(1..))]
        port: Option<u16>,
    },
}

#[derive(Subcommand)]
pub enum ReviewerVerb {
    #[command(flatten)]
    LoggedIn(AccountVerb),
    /// Show a one-time address, good for 15 minutes, at which a new or present reviewer enrols a passkey
    Invite { name: String },
    /// List the reviewers, with their roles and how they can log in; needs the home's files, and no login
    List,
    /// Print the reviewers' public passkeys as JSON; the daemon's own user needs no daemon and no login
    Keys,
    /// Replace a forgotten passphrase; needs the home's files, and the daemon stopped
    Reset {
        name: String,
        /// Read the new passphrase from a file, and don't ask
        #[arg(long, value_name = "FILE")]
        new_passphrase_file: Option<PathBuf>,
        /// Also remove their second factor and all their passkeys
        #[arg(long)]
        remove_factor: bool,
    },
}

#[derive(Subcommand)]
pub enum AccountVerb {
    /// Add a reviewer
    Add {
        name: String,
        /// Read their passphrase from a file, and don't ask
        #[arg(long, value_name = "FILE")]
        new_passphrase_file: Option<PathBuf>,
    },
    /// Remove a reviewer, and end their logins
    Remove { name: String },
    /// Remove a passkey, and end the logins that were made with it
    RemoveKey {
        /// As `reviewer keys` prints it
        fingerprint: String,
        /// A code of your second factor; the daemon's own Unix user needs none
        #[arg(long, value_name = "TOTP")]
        code: Option<String>,
    },
    /// Change your passphrase, and end your logins
    Passwd {
        /// Read the new passphrase from a file, and don't ask
        #[arg(long, value_name = "FILE")]
        new_passphrase_file: Option<PathBuf>,
    },
    /// Enrol a second factor: prints its address and QR code, then reads one code from standard input
    Totp {
        /// A code of the factor that you have now, to replace or remove it
        #[arg(long, value_name = "TOTP")]
        code: Option<String>,
        /// Remove your second factor
        #[arg(long)]
        remove: bool,
    },
}

#[derive(Subcommand)]
pub enum NotifyVerb {
    /// Send a test through every [[notify]] command; needs no daemon and no login
    Test,
}

#[derive(Subcommand)]
pub enum BypassVerb {
    /// Grant a bypass; needs your second factor
    Grant(Grant),
    /// List the bypasses in force
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// End a bypass now
    Revoke { id: String },
}

#[derive(clap::Args)]
pub struct Grant {
    /// Whose requests it covers
    #[arg(long, value_name = "NAME", required_unless_present = "like")]
    pub agent: Option<String>,
    /// The one action that it covers
    #[arg(long, required_unless_present = "like")]
    pub action: Option<String>,
    /// Cover only requests whose argument matches; for a command, its exact value
    #[arg(long, value_name = "KEY=GLOB", value_parser = airlock_proto::lenient::pair)]
    pub arg: Vec<(String, String)>,
    /// Cover that pending request's agent, action and exact arguments
    #[arg(long, value_name = "ID", conflicts_with_all = ["agent", "action", "arg"])]
    pub like: Option<RequestId>,
    /// How long it lasts, up to 600
    #[arg(long, value_name = "N")]
    pub seconds: u32,
    /// How many requests it lets through, up to 1000
    #[arg(long, value_name = "N")]
    pub uses: u32,
    /// The code that your app shows now; asked for on a terminal
    #[arg(long, value_name = "TOTP")]
    pub code: Option<String>,
}
