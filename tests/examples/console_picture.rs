//! Draws `docs/console.svg` from the real console's screen.
//!
//! Run it with `cargo run -p airlock-tests --example console_picture`. It needs `gh`.

use std::path::Path;

use airlock_tests::github::{Checks, GitHub, Issue, Pull};
use airlock_tests::{ADD, Gate, Terminal};
use serde_json::json;
use vt100::{Cell, Color, Screen};

const HEAD: &str = "9f2c41d7b0e35a68c1f4d29e7a50b3c86d1e4f72";
const SIZE: (u16, u16) = (120, 32);
/// The sizes of a character cell and of the margin, in pixels.
const CELL: (f32, f32) = (8.4, 18.0);
const MARGIN: f32 = 14.0;
const BACKGROUND: &str = "#16181d";
const FOREGROUND: &str = "#dde1e8";
const PALETTE: [&str; 8] = [
    BACKGROUND, "#f27983", "#9bd48a", "#ecc477", "#79b0f2", "#cf9bf0", "#6fcfdb", FOREGROUND,
];

fn main() -> std::io::Result<()> {
    let github = GitHub::start();
    add_pull_request(&github);
    let gate = Gate::start_with(|config| github.configure(config));
    ask(&gate);
    let console = Terminal::spawn(gate.review_command(&["console"]), SIZE.0, SIZE.1);
    console.wait_for("Checks");
    // The subject's frame may be half drawn. After the help, the last thing to change is the hint for `a`.
    console.send("?");
    console.wait_for("Esc Back");
    console.send("?");
    console.wait_for("a Approve and execute  d Deny  ↑↓ Select");
    std::fs::write(
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/console.svg"),
        svg(&console.screen()),
    )
}

fn add_pull_request(github: &GitHub) {
    github.repo("acme/app", |repo| {
        repo.branches.insert("retry-uploads".into(), HEAD.into());
        let pull = Pull {
            head: "retry-uploads".into(),
            base: "main".into(),
            commits: 2,
            changed_files: 3,
            additions: 41,
            deletions: 6,
            ..Pull::default()
        };
        repo.open(Issue {
            title: "Retry an upload that times out".into(),
            author: "carol".into(),
            pull: Some(pull),
            ..Issue::default()
        });
        let runs = vec![
            ("test".into(), Some("success")),
            ("lint".into(), Some("failure")),
        ];
        repo.checks.insert(
            HEAD.into(),
            Checks {
                runs,
                ..Checks::default()
            },
        );
    });
}

fn ask(gate: &Gate) {
    let mut agent = gate.requester();
    let merge = json!({"repo": "acme/app", "number": 1, "sha": HEAD, "method": "squash", "reason": "It fixes the timeouts, and Dana has reviewed it."});
    agent.create("github.merge_pull_request", merge).unwrap();
    let options = json!({"independent": true, "ttl_seconds": 7200});
    agent.ask_to_add_all(&["eve", "zed", "amy"], options);
    let admin = json!({"repo": "acme/docs", "user": "bob", "permission": "admin", "reason": "Bob takes over the guide.", "ttl_seconds": 900});
    agent.create(ADD, admin).unwrap();
}

fn svg(screen: &Screen) -> String {
    let (width, height) = (left(SIZE.0) + MARGIN, top(SIZE.1) + MARGIN);
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" width=\"{width}\" height=\"{height}\" \
         font-family=\"'DejaVu Sans Mono', Menlo, Consolas, monospace\" font-size=\"14\">\n\
         <title>The Airlock console, with a request waiting for approval</title>\n\
         <rect width=\"{width}\" height=\"{height}\" rx=\"8\" fill=\"{BACKGROUND}\"/>\n"
    );
    for row in 0..SIZE.1 {
        let cells: Vec<_> = (0..SIZE.0)
            .map(|column| screen.cell(row, column).unwrap())
            .collect();
        let mut column = 0;
        for run in cells.chunk_by(|a, b| is_same_run(a, b)) {
            svg += &draw(run, left(column), top(row));
            column += run.len() as u16;
        }
        svg.push('\n');
    }
    svg + "</svg>\n"
}

fn left(column: u16) -> f32 {
    MARGIN + f32::from(column) * CELL.0
}

fn top(row: u16) -> f32 {
    MARGIN + f32::from(row) * CELL.1
}

/// Each word is placed by itself, so that columns line up whatever font the viewer has.
fn is_same_run(a: &Cell, b: &Cell) -> bool {
    let style = |cell: &Cell| {
        (
            cell.fgcolor(),
            cell.bold(),
            cell.dim(),
            cell.italic(),
            cell.inverse(),
        )
    };
    let is_word = |cell: &Cell| cell.contents().is_ascii() && !cell.contents().trim().is_empty();
    style(a) == style(b)
        && ((is_word(a) && is_word(b)) || (a.contents() == "─" && b.contents() == "─"))
}

fn draw(run: &[&Cell], x: f32, y: f32) -> String {
    let cell = run[0];
    let width = run.len() as f32 * CELL.0;
    let height = CELL.1;
    let colour = match cell.fgcolor() {
        Color::Idx(index) => PALETTE[usize::from(index % 8)],
        _ => FOREGROUND,
    };
    let when = |applies: bool, attribute: &'static str| if applies { attribute } else { "" };
    let dim = when(cell.dim(), " opacity=\".55\"");
    let block = |width: f32| {
        format!(
            "<rect x=\"{x:.1}\" y=\"{y}\" width=\"{width:.1}\" height=\"{height}\" fill=\"{colour}\"/>"
        )
    };
    // Lines are drawn as paths, since a font's box characters leave gaps between rows.
    let middle = x + CELL.0 / 2.0;
    let centre = y + height / 2.0;
    let right = x + width;
    let bottom = y + height;
    let stroke =
        |path: String| format!("<path d=\"{path}\" fill=\"none\" stroke=\"{colour}\"{dim}/>");
    let corner = |from: f32, to: f32| {
        stroke(format!(
            "M{from:.1} {centre}Q{middle:.1} {centre} {middle:.1} {to}"
        ))
    };
    let text: String = run.iter().map(|cell| cell.contents()).collect();
    match cell.contents() {
        "─" => stroke(format!("M{x:.1} {centre}H{right:.1}")),
        "│" => stroke(format!("M{middle:.1} {y}V{bottom}")),
        "╭" => corner(right, bottom),
        "╮" => corner(x, bottom),
        "╰" => corner(right, y),
        "╯" => corner(x, y),
        "▌" => block(width / 2.0),
        _ => {
            let (behind, ink) = if cell.inverse() {
                (block(width + 0.5), BACKGROUND)
            } else {
                (String::new(), colour)
            };
            if text.trim().is_empty() {
                return behind;
            }
            let bold = when(cell.bold(), " font-weight=\"bold\"");
            let italic = when(cell.italic(), " font-style=\"italic\"");
            let baseline = y + 14.0;
            let text = text.replace('&', "&amp;").replace('<', "&lt;");
            format!(
                "{behind}<text x=\"{x:.1}\" y=\"{baseline}\" textLength=\"{width:.1}\" fill=\"{ink}\"{bold}{italic}{dim}>{text}</text>"
            )
        }
    }
}
