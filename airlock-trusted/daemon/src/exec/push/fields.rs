//! Splits what git prints into fields as it arrives, so that no output is ever whole in memory.

/// The most characters of an agent's text in one row of a review.
const ROW_CHARACTERS: usize = 300;

pub struct Fields {
    unfinished: Vec<u8>,
    max_bytes: usize,
}

impl Fields {
    /// Only the first `max_bytes` of each field are kept.
    pub fn new(max_bytes: usize) -> Self {
        Self {
            unfinished: Vec::new(),
            max_bytes,
        }
    }

    /// Takes the next field from the start of `bytes`. If it doesn't end there, the next call goes on with it.
    pub fn next(&mut self, bytes: &mut &[u8], separator: u8) -> Option<String> {
        let end = bytes.iter().position(|&byte| byte == separator);
        let (part, rest) = bytes.split_at(end.unwrap_or(bytes.len()));
        let room = self.max_bytes - self.unfinished.len();
        self.unfinished
            .extend_from_slice(&part[..part.len().min(room)]);
        *bytes = rest.get(1..).unwrap_or_default();
        end?;
        let field = String::from_utf8_lossy(&self.unfinished).into_owned();
        self.unfinished.clear();
        Some(field)
    }
}

/// Text that stops growing at a limit.
pub struct Bounded {
    pub text: String,
    pub is_cut: bool,
    max_bytes: usize,
}

impl Bounded {
    pub fn new(max_bytes: usize) -> Self {
        Self {
            text: String::new(),
            is_cut: false,
            max_bytes,
        }
    }

    pub fn push_line(&mut self, line: &str) {
        if self.is_cut {
            return;
        }
        self.text.push_str(line);
        self.text.push('\n');
        if self.text.len() > self.max_bytes {
            self.is_cut = true;
            self.text
                .truncate(self.text.floor_char_boundary(self.max_bytes));
        }
    }
}

/// Shortens text to what fits one row of a review.
pub fn truncate(text: &str) -> String {
    let start: String = text.chars().take(ROW_CHARACTERS).collect();
    if start.len() < text.len() {
        start + "…"
    } else {
        start
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_the_same_wherever_the_output_is_split() {
        let output = "é\0\0too long\0end\0".as_bytes();
        for size in 1..=output.len() {
            let mut fields = Fields::new(4);
            let mut found = Vec::new();
            for mut chunk in output.chunks(size) {
                found.extend(std::iter::from_fn(|| fields.next(&mut chunk, 0)));
            }
            assert_eq!(found, ["é", "", "too ", "end"]);
        }
    }
}
