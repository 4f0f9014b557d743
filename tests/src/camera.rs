//! Reads a QR code off a terminal's screen or a picture with the real `zbarimg`.

use std::process::Command;

use vt100::Color;

use crate::run;

/// Returns what a camera would read from this screen, on a dark or a light terminal. A code with
/// inverted colours is not read.
#[track_caller]
pub fn scan(screen: &vt100::Screen, is_dark: bool) -> String {
    const SCALE: usize = 6;
    let shade = |colour, is_ink| match colour {
        Color::Default if is_ink == is_dark => 255,
        Color::Default | Color::Idx(16) => 0,
        Color::Idx(231) => 255,
        _ => 128,
    };
    let (rows, columns) = (screen.size().0.get(), screen.size().1.get());
    let mut picture = format!(
        "P5 {} {} 255\n",
        usize::from(columns) * SCALE,
        usize::from(rows) * 2 * SCALE
    )
    .into_bytes();
    // A cell holds two of the code's squares, one above the other, so each row is drawn twice.
    for (row, inked) in (0..rows).flat_map(|row| [(row, ["█", "▀"]), (row, ["█", "▄"])]) {
        let line = (0..columns)
            .map(|column| screen.cell(row, column).unwrap())
            .flat_map(|cell| {
                let is_ink = inked.contains(&cell.contents());
                let colour = if is_ink {
                    cell.fgcolor()
                } else {
                    cell.bgcolor()
                };
                [shade(colour, is_ink); SCALE]
            });
        picture.extend(line.collect::<Vec<u8>>().repeat(SCALE));
    }
    read_code(&picture, ".pgm")
        .unwrap_or_else(|error| panic!("no code was read in:\n{}\n{error}", screen.contents()))
}

/// The suffix names the picture's format.
pub(crate) fn read_code(picture: &[u8], suffix: &str) -> Result<String, String> {
    let file = tempfile::Builder::new().suffix(suffix).tempfile().unwrap();
    std::fs::write(&file, picture).unwrap();
    let read = run(Command::new("zbarimg")
        .args(["--quiet", "--raw", "--nodbus"])
        .arg(file.path()));
    match read.code {
        Some(0) => Ok(read.stdout.trim().to_owned()),
        _ => Err(read.stderr),
    }
}
