//! Runs `show`, and makes assertions about its rows that don't depend on how they are aligned.

use airlock_tests::Gate;

/// What `show` printed, with one space for each run of them.
pub struct Rows(String);

#[track_caller]
pub fn rows_of(gate: &Gate, id: impl ToString) -> Rows {
    Rows::of(&gate.review(&["show", &id.to_string()]).success().stdout)
}

impl Rows {
    pub fn of(text: &str) -> Self {
        let rows = text
            .lines()
            .map(|row| row.split_whitespace().collect::<Vec<_>>().join(" "));
        Self(rows.collect::<Vec<_>>().join("\n"))
    }

    #[track_caller]
    pub fn has(&self, text: &str) -> &Self {
        self.has_in_order(&[text])
    }

    #[track_caller]
    pub fn has_in_order(&self, texts: &[&str]) -> &Self {
        let mut rest = self.0.as_str();
        for text in texts {
            let Some((_, after)) = rest.split_once(text) else {
                panic!("{text:?} is not in its place in:\n{}", self.0)
            };
            rest = after;
        }
        self
    }

    #[track_caller]
    pub fn has_times(&self, times: usize, text: &str) -> &Self {
        let found = self.0.matches(text).count();
        assert_eq!(found, times, "{text:?} in:\n{}", self.0);
        self
    }

    #[track_caller]
    pub fn lacks(&self, text: &str) -> &Self {
        self.has_times(0, text)
    }
}
