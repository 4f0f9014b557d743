//! Formats plain-text tables for the command lines.

use unicode_width::UnicodeWidthStr;

use crate::text::safe;

/// Aligns `rows` under `header`. Cells are made safe to show and are never truncated.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let body = rows.into_iter().map(|row| row.map(|cell| safe(&cell)));
    let rows: Vec<[String; N]> = std::iter::once(header.map(str::to_owned))
        .chain(body)
        .collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].width())
            .max()
            .unwrap_or(0)
    });
    let mut text = String::new();
    for row in &rows {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(widths) {
            line.push_str(cell);
            line.push_str(&" ".repeat(width - cell.width() + 2));
        }
        text.push_str(line.trim_end());
        text.push('\n');
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn columns_align_by_width_on_screen() {
        let rows = [["日本".to_owned(), "a\rb".to_owned()]];
        assert_eq!(super::table(["A", "B"], rows), "A     B\n日本  a\\rb\n");
    }
}
