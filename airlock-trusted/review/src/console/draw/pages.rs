//! Draws the pages that replace a request in the main pane: the help, the text beside a QR code,
//! and the advice for an empty list.

use airlock_proto::text::safe;
use jiff::Timestamp;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::theme;
use crate::console::state::{Console, EnrolmentForm};
use crate::layout::wrap;

const KEYS: &[(&str, &str)] = &[
    (
        "a",
        "Approve and execute the request or the batch on screen",
    ),
    ("d", "Deny it, with a note for the agent"),
    (
        "r  c",
        "Retry or close a request whose attempt needs attention",
    ),
    ("v", "Verify: look for the effect of a request that has run"),
    ("↑ ↓  k j", "Select a request; ← and → move ten at a time"),
    (
        "Space  b",
        "Scroll a page down or up; J K by a line, G g to either end",
    ),
    (
        "Enter",
        "After a decision, go to the next request that waits",
    ),
    (
        "m  M",
        "Mark this request, or all; Enter then reviews them together",
    ),
    (
        "s",
        "Leave a step out, or stop a batch before it; again to undo",
    ),
    (
        "n  N  f",
        "Go to the next or previous step or file; list them all",
    ),
    ("z  Z", "Fold a file of a diff, or all of them"),
    ("e", "Show the raw body, and the command word by word"),
    ("Tab  h", "Switch between the queue and the history"),
    ("/", "Search the history"),
    ("l", "Lift a recent denial, so that the agent may ask again"),
    (
        "p  x",
        "Grant a bypass for more like this request; revoke all bypasses",
    ),
    (
        "t  w",
        "Enrol a second factor; show the web page's address as a QR code",
    ),
    ("Ctrl-L", "Redraw the screen"),
];

const NO_ROOM: &str = "Make the window larger for a QR code, or enter this by hand:";

struct Page {
    lines: Vec<Line<'static>>,
    width: usize,
}

impl Page {
    fn new(width: usize) -> Self {
        Self {
            lines: Vec::new(),
            width,
        }
    }

    fn heading(&mut self, text: &str, style: Style) {
        if !self.lines.is_empty() {
            self.lines.push(Line::default());
        }
        self.text(text, style.bold());
    }

    fn text(&mut self, text: &str, style: Style) {
        let parts = text
            .lines()
            .flat_map(|line| wrap::words(&safe(line), self.width));
        self.lines
            .extend(parts.map(|part| Line::styled(part, style)));
    }

    /// Adds a shell command. Long ones are broken with backslashes, so that they still run when
    /// copied from the screen.
    fn command<'a>(&mut self, words: impl IntoIterator<Item = &'a str>) {
        let mut line = String::from(" ");
        for word in words {
            if !line.trim().is_empty() && wrap::width(&line) + wrap::width(word) + 3 > self.width {
                self.code(&format!("{line} \\"));
                line = "   ".to_owned();
            }
            line.extend([" ", word]);
        }
        self.code(&line);
    }

    fn code(&mut self, line: &str) {
        self.lines.extend(
            wrap::exact(line, self.width)
                .into_iter()
                .map(|part| Line::styled(part, theme::GOOD)),
        );
    }

    fn key(&mut self, key: &str, meaning: &str) {
        let keys = std::iter::once(key).chain(std::iter::repeat(""));
        let parts = keys.zip(wrap::words(meaning, self.width.saturating_sub(11)));
        self.lines.extend(parts.map(|(key, part)| {
            Span::styled(wrap::pad_or_cut(key, 11), theme::KEY) + Span::raw(part)
        }));
    }

    fn getting_started(&mut self, console: &Console) {
        let setup = &console.setup;
        self.heading("Connect an agent", theme::ACCENT);
        self.text(
            "Give its harness this command as an MCP server:",
            theme::PLAIN,
        );
        self.command(setup.mcp_command.iter().map(String::as_str));
        self.heading(
            "Or send a first request from another terminal",
            theme::ACCENT,
        );
        let request = [
            "request github.add_collaborator",
            "repo=OWNER/NAME user=LOGIN",
            "--reason \"Trying Airlock\"",
        ];
        self.command(
            setup
                .requester_command
                .iter()
                .map(String::as_str)
                .chain(request),
        );
    }

    fn notices(&mut self, console: &Console, blocking: bool) {
        for notice in console
            .notices
            .iter()
            .filter(|notice| notice.blocking == blocking)
        {
            self.heading(
                &format!("! {}", notice.headline),
                if blocking { theme::BAD } else { theme::WARNING },
            );
            self.text(&notice.advice, theme::PLAIN);
        }
    }
}

pub fn empty_queue(console: &Console, width: usize) -> Vec<Line<'static>> {
    let mut page = Page::new(width);
    page.heading("Nothing is waiting for you.", theme::PLAIN);
    let connected = console
        .agents
        .iter()
        .filter(|agent| agent.connections > 0)
        .map(|agent| agent.name.as_str());
    let names = connected.collect::<Vec<_>>().join(", ");
    if console.online && !names.is_empty() {
        page.text(&format!("Agents connected: {names}"), theme::QUIET);
    }
    page.notices(console, true);
    page.getting_started(console);
    page.notices(console, false);
    page.lines
}

pub fn empty_history(console: &Console, width: usize) -> Vec<Line<'static>> {
    let mut page = Page::new(width);
    match console.history.query.text() {
        _ if console.history.is_searching => {}
        "" => page.text("No request has been made yet.", theme::PLAIN),
        _ => page.text(
            "No request contains all of those words. Press Esc to see them all.",
            theme::PLAIN,
        ),
    }
    page.lines
}

pub fn enrolment(form: &EnrolmentForm, has_qr_code: bool, width: usize) -> Vec<Line<'static>> {
    let mut page = Page::new(width);
    match form.visible_secret() {
        Some(secret) => {
            let instruction = if has_qr_code {
                "Scan this with an authenticator app, or enter this key:"
            } else {
                NO_ROOM
            };
            page.text(instruction, theme::PLAIN);
            page.lines.push(Line::default());
            let groups: Vec<_> = secret
                .key
                .as_bytes()
                .chunks(4)
                .map(String::from_utf8_lossy)
                .collect();
            for line in groups.chunks(4) {
                page.code(&line.join(" "));
            }
            page.lines.push(Line::default());
            page.text("Then type the code that the app shows.", theme::PLAIN);
        }
        None if form.is_sent => {}
        None => page.text(
            "You already have a second factor. To replace it, type its current code.",
            theme::PLAIN,
        ),
    }
    page.lines
}

pub fn address(console: &Console, has_qr_code: bool, width: usize) -> Vec<Line<'static>> {
    let mut page = Page::new(width);
    let Some(address) = &console.web_address else {
        page.text(
            "No page is served. `airlock-trusted web enable` turns it on.",
            theme::PLAIN,
        );
        return page.lines;
    };
    let instruction = if has_qr_code {
        "Scan this with your phone, or open:"
    } else {
        NO_ROOM
    };
    page.text(instruction, theme::PLAIN);
    page.lines.push(Line::default());
    page.code(&safe(address));
    page.lines.push(Line::default());
    page.text(
        "To log in there, you need a passkey, or your passphrase and a code from your second factor.",
        theme::PLAIN,
    );
    if address.split(['/', ':']).any(|part| part == "localhost") {
        page.lines.push(Line::default());
        page.text(
            "This address works only on this machine. For a phone, put a proxy in front and set `origin` under [web].",
            theme::WARNING,
        );
    }
    page.lines
}

pub fn help(console: &Console, width: usize, clock: Timestamp) -> Vec<Line<'static>> {
    let mut page = Page::new(width);
    for (key, meaning) in KEYS {
        page.key(key, meaning);
    }
    let daemon = if console.setup.owns_daemon {
        "and stop the daemon"
    } else {
        "and leave the daemon running"
    };
    page.key("q", &format!("Quit {daemon}. Pending requests are kept"));
    if !console.bypasses.is_empty() {
        page.heading("Bypasses in force", theme::WARNING);
        for bypass in &console.bypasses {
            page.text(&bypass.describe(clock), theme::PLAIN);
        }
    }
    page.heading("Approving", theme::ACCENT);
    page.text(
        "One press of a runs the plan, with no second prompt. It counts once the request has been on screen for \
         half a second and you have seen its end. A pasted or held key never counts. A line marked ↳ carries on \
         the row above it. Text beside │ is what would be posted, and text beside ┆ is what others wrote on GitHub.",
        theme::PLAIN,
    );
    page.text(
        "Where a rule asks for several approvals, a stores yours and the last one runs the plan. One denial ends \
         the request. An approval that needs a passkey can be given only on the web page.",
        theme::PLAIN,
    );
    page.notices(console, true);
    page.notices(console, false);
    page.getting_started(console);
    page.lines
}
