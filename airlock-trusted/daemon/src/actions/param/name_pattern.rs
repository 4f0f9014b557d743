//! Matches a name against the regular expression that an owner wrote for it.
//!
//! A class such as `\w` has hundreds of ranges outside ASCII, and `{1,63}` compiles it 63 times, which takes megabytes.
//! But one pattern can tell only a few kinds of such characters apart. So it is compiled for one character of each
//! kind, and a name's characters are replaced with those before it is matched. The matches are the same.

use std::collections::HashMap;

use regex_automata::meta::Regex;
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look};

pub struct NamePattern {
    written: String,
    whole: Regex,
    /// The characters outside ASCII in runs of one kind, in order: the first of each, and what stands in for it.
    runs: Vec<(char, char)>,
}

#[derive(Debug, thiserror::Error)]
pub enum PatternError {
    #[error("this is not a regular expression: {0}")]
    Syntax(String),
    #[error("this pattern is too large. Lower its counts in braces, or use + in place of them")]
    TooLarge,
}

impl NamePattern {
    pub fn new(written: &str) -> Result<Self, PatternError> {
        let parsed = regex_syntax::parse(written)?;
        let runs = runs_of(&classes_in(&parsed)?);
        let stand_ins = runs.iter().map(|(_, stand_in)| only(*stand_in));
        let alphabet = ClassUnicode::new(stand_ins.chain([ClassUnicodeRange::new('\0', '\x7f')]));
        let whole = Hir::concat(vec![
            Hir::look(Look::Start),
            narrowed(&parsed, &alphabet),
            Hir::look(Look::End),
        ]);
        let whole = Regex::builder().build_from_hir(&whole);
        Ok(Self {
            written: written.to_owned(),
            whole: whole.map_err(|_| PatternError::TooLarge)?,
            runs,
        })
    }

    pub fn written(&self) -> &str {
        &self.written
    }

    /// Whether the whole name matches.
    pub fn matches(&self, name: &str) -> bool {
        let replaced: String = name.chars().map(|c| self.stand_in(c)).collect();
        self.whole.is_match(&replaced)
    }

    fn stand_in(&self, character: char) -> char {
        let begun = self.runs.partition_point(|(first, _)| *first <= character);
        match self.runs[..begun].last() {
            Some((_, stand_in)) => *stand_in,
            None => character,
        }
    }
}

impl From<regex_syntax::Error> for PatternError {
    fn from(error: regex_syntax::Error) -> Self {
        // The lines before the last draw the pattern with an arrow below it.
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default();
        Self::Syntax(cause.trim_start_matches("error: ").to_owned())
    }
}

/// Gives each set of characters that the pattern tests for.
fn classes_in(pattern: &Hir) -> Result<Vec<ClassUnicode>, PatternError> {
    let mut classes = Vec::new();
    collect_classes(pattern, &mut classes);
    // A word boundary tests the characters on both sides of it.
    if pattern.properties().look_set().contains_word_unicode() {
        collect_classes(&regex_syntax::parse(r"\w")?, &mut classes);
    }
    Ok(classes)
}

fn collect_classes(part: &Hir, classes: &mut Vec<ClassUnicode>) {
    match part.kind() {
        HirKind::Class(Class::Unicode(class)) if !classes.contains(class) => {
            classes.push(class.clone());
        }
        HirKind::Literal(literal) => {
            let text = String::from_utf8_lossy(&literal.0);
            let outside_ascii = text.chars().filter(|c| !c.is_ascii());
            classes.extend(outside_ascii.map(|c| ClassUnicode::new([only(c)])));
        }
        other => {
            for part in other.subs() {
                collect_classes(part, classes);
            }
        }
    }
}

/// Two characters are of one kind if the same classes hold them. The first of a kind stands in for all of it.
fn runs_of(classes: &[ClassUnicode]) -> Vec<(char, char)> {
    let mut firsts = vec!['\u{80}'];
    for range in classes.iter().flat_map(ClassUnicode::ranges) {
        firsts.push(range.start());
        firsts.extend((range.end()..=char::MAX).nth(1));
    }
    firsts.retain(|first| !first.is_ascii());
    firsts.sort_unstable();
    firsts.dedup();

    let mut stand_ins = HashMap::new();
    let mut runs = Vec::new();
    for first in firsts {
        let kind: Vec<bool> = classes.iter().map(|class| holds(class, first)).collect();
        runs.push((first, *stand_ins.entry(kind).or_insert(first)));
    }
    runs
}

fn holds(class: &ClassUnicode, character: char) -> bool {
    let ranges = class.ranges();
    let before = ranges.partition_point(|range| range.end() < character);
    ranges
        .get(before)
        .is_some_and(|range| range.start() <= character)
}

/// Gives the pattern with only the characters of `alphabet` left in its classes.
fn narrowed(part: &Hir, alphabet: &ClassUnicode) -> Hir {
    let all = |parts: &[Hir]| parts.iter().map(|part| narrowed(part, alphabet)).collect();
    match part.kind() {
        HirKind::Class(Class::Unicode(class)) => {
            let mut class = class.clone();
            class.intersect(alphabet);
            Hir::class(Class::Unicode(class))
        }
        HirKind::Repetition(repeated) => {
            Hir::repetition(repeated.with(narrowed(&repeated.sub, alphabet)))
        }
        HirKind::Capture(group) => narrowed(&group.sub, alphabet),
        HirKind::Concat(parts) => Hir::concat(all(parts)),
        HirKind::Alternation(choices) => Hir::alternation(all(choices)),
        HirKind::Empty
        | HirKind::Literal(_)
        | HirKind::Look(_)
        | HirKind::Class(Class::Bytes(_)) => part.clone(),
    }
}

fn only(character: char) -> ClassUnicodeRange {
    ClassUnicodeRange::new(character, character)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_matches_are_those_of_the_pattern_as_it_is_written() {
        let patterns = [
            r"[\w.-]{1,3}",
            r"\d\D?",
            r"\p{Greek}+\p{Lu}?",
            r"(?i)k[é-ü]?ß?",
            r"é|[^é]\s",
            r".\b.",
            r".\B.",
            r"(?-u:\w)+(?-u:\b).?",
            r"(?:\w{2})?",
            r"[\x{d7ff}\x{10ffff}]?\W",
            r"(?m)^.$\n?.?",
        ];
        let characters = "aK7.- \n\u{80}éÉèßẞΩω٣\u{212a}\u{a0}語🙂\u{d7ff}\u{e000}\u{10ffff}";
        let mut names = vec![String::new()];
        for first in characters.chars() {
            names.push(first.into());
            names.extend(characters.chars().map(|second| format!("{first}{second}")));
        }

        for written in patterns {
            let pattern = NamePattern::new(written).unwrap();
            let plain = Regex::new(&format!(r"\A(?:{written})\z")).unwrap();
            for name in &names {
                assert_eq!(
                    pattern.matches(name),
                    plain.is_match(name),
                    "{written} {name:?}"
                );
            }
        }
    }
}
