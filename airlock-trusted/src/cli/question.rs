//! Asks the owner a question that takes yes or no.

use std::io::{self, IsTerminal, Write};

use rustix::termios::{QueueSelector, tcflush};

use super::Result;

/// Reads one line. Anything but yes means no, and so does the end of the input.
pub fn ask(question: &str) -> Result<bool> {
    let input = io::stdin();
    if input.is_terminal() {
        // What was typed before the question is no answer to it.
        tcflush(&input, QueueSelector::IFlush)?;
    }
    let mut output = io::stdout();
    write!(output, "\n{question} [y/N] ")?;
    output.flush()?;
    let mut answer = String::new();
    input.read_line(&mut answer)?;
    if !input.is_terminal() || !answer.ends_with('\n') {
        writeln!(output)?;
    }
    let answer = answer.trim().to_ascii_lowercase();
    Ok(answer == "y" || answer == "yes")
}
