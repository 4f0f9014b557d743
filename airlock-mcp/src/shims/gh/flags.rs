//! Parses a command's arguments as `gh` does. It reads nothing but the argument list.

use airlock_proto::text::excerpt;

use super::Result;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Switch,
    Value,
    /// Each value is a list with commas.
    List,
}

#[derive(Clone, Copy)]
pub struct Flag {
    pub long: &'static str,
    short: Option<char>,
    kind: Kind,
    /// Why the flag can't be honoured, and what to do.
    pub refusal: Option<&'static str>,
}

impl Flag {
    const fn new(long: &'static str, kind: Kind) -> Self {
        Self {
            long,
            short: None,
            kind,
            refusal: None,
        }
    }

    pub const fn switch(long: &'static str) -> Self {
        Self::new(long, Kind::Switch)
    }

    pub const fn value(long: &'static str) -> Self {
        Self::new(long, Kind::Value)
    }

    pub const fn list(long: &'static str) -> Self {
        Self::new(long, Kind::List)
    }

    pub const fn short(mut self, letter: char) -> Self {
        self.short = Some(letter);
        self
    }

    pub const fn refused(mut self, why: &'static str) -> Self {
        self.refusal = Some(why);
        self
    }
}

const INHERITED: &[Flag] = &[
    Flag::value("repo").short('R'),
    Flag::switch("help").short('h'),
];

pub struct Parsed {
    command: String,
    /// The arguments that are not flags.
    pub operands: Vec<String>,
    /// Each use of a flag, in order. A list has one entry for each item.
    given: Vec<(Flag, String)>,
}

pub fn parse(command: &str, flags: &[Flag], arguments: &[String]) -> Result<Parsed> {
    let mut parsed = Parsed {
        command: command.to_owned(),
        operands: Vec::new(),
        given: Vec::new(),
    };
    let known = || flags.iter().chain(INHERITED).copied();
    let unknown = |name: String| {
        format!(
            "`{command}` has no flag {} that Airlock knows, so nothing was asked. Leave it out; `{command} --help` lists the flags.",
            excerpt(&name)
        )
    };
    let mut words = arguments.iter().map(String::as_str);
    while let Some(word) = words.next() {
        if word == "--" {
            parsed.operands.extend(words.by_ref().map(str::to_owned));
        } else if let Some(long) = word.strip_prefix("--") {
            let (name, attached) = match long.split_once('=') {
                Some((name, value)) => (name, Some(value)),
                None => (long, None),
            };
            let flag = known().find(|flag| flag.long == name);
            let flag = flag.ok_or_else(|| unknown(format!("--{name}")))?;
            parsed.add(flag, attached, &mut words)?;
        } else if let Some(letters) = word.strip_prefix('-').filter(|rest| !rest.is_empty()) {
            let mut letters = letters.chars();
            while let Some(letter) = letters.next() {
                let flag = known().find(|flag| flag.short == Some(letter));
                let flag = flag.ok_or_else(|| unknown(format!("-{letter}")))?;
                let rest = letters.as_str();
                let is_value = flag.kind != Kind::Switch && !rest.is_empty();
                let attached = rest.strip_prefix('=').or(is_value.then_some(rest));
                parsed.add(flag, attached, &mut words)?;
                if attached.is_some() {
                    break;
                }
            }
        } else {
            parsed.operands.push(word.to_owned());
        }
    }
    Ok(parsed)
}

impl Parsed {
    fn add<'a>(
        &mut self,
        flag: Flag,
        attached: Option<&'a str>,
        following: &mut impl Iterator<Item = &'a str>,
    ) -> Result<()> {
        let name = flag.long;
        if flag.kind == Kind::Switch {
            let is_on = match attached.map(str::to_ascii_lowercase).as_deref() {
                None | Some("true" | "t" | "1") => true,
                Some("false" | "f" | "0") => false,
                Some(_) => return Err(format!("--{name} can only be true or false.").into()),
            };
            self.given.push((flag, is_on.to_string()));
            return Ok(());
        }
        let value = attached.or_else(|| following.next());
        let value = value.ok_or_else(|| format!("--{name} needs a value."))?;
        if flag.kind == Kind::List {
            let items = split_list(value).into_iter();
            self.given.extend(items.map(|item| (flag, item)));
        } else {
            self.given.push((flag, value.to_owned()));
        }
        Ok(())
    }

    /// Refuses the command if any of its flags can't be honoured, and names each of those.
    pub fn check_honoured(&self) -> Result<()> {
        let mut lines = Vec::new();
        for (flag, _) in &self.given {
            let Some(why) = flag.refusal else { continue };
            let short = flag.short.map(|letter| format!(" (-{letter})"));
            let short = short.unwrap_or_default();
            let line = format!("--{}{short} can't be honoured: {why}", flag.long);
            if !lines.contains(&line) {
                lines.push(line);
            }
        }
        if lines.is_empty() {
            return Ok(());
        }
        lines.push("Nothing was asked.".to_owned());
        Err(lines.join("\n").into())
    }

    /// Returns every value of these flags with its flag's name, in the order they were given.
    pub fn uses<'a>(&'a self, names: &[&str]) -> Vec<(&'static str, &'a str)> {
        let wanted = self
            .given
            .iter()
            .filter(|(flag, _)| names.contains(&flag.long));
        wanted
            .map(|(flag, value)| (flag.long, value.as_str()))
            .collect()
    }

    pub fn values(&self, name: &str) -> Vec<&str> {
        let uses = self.uses(&[name]).into_iter();
        uses.map(|(_, value)| value).collect()
    }

    /// As in `gh`, the last use of a flag counts.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.values(name).pop()
    }

    /// Treats an empty value as none, since a script passes one for a variable that is not set.
    pub fn filled(&self, name: &str) -> Option<&str> {
        self.value(name).filter(|value| !value.is_empty())
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.value(name) == Some("true")
    }

    /// Returns the one of these switches that is on, and refuses more than one.
    pub fn one_of(&self, names: &[&'static str]) -> Result<Option<&'static str>> {
        let on: Vec<&str> = names
            .iter()
            .copied()
            .filter(|name| self.is_on(name))
            .collect();
        if on.len() > 1 {
            let flags = on.join(" and --");
            return Err(format!("`{}` takes only one of --{flags}.", self.command).into());
        }
        Ok(on.first().copied())
    }

    pub fn operand(&self) -> Option<&str> {
        self.operands.first().map(String::as_str)
    }
}

/// `gh` reads a list as CSV, so an item in double quotes may hold a comma.
fn split_list(text: &str) -> Vec<String> {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let mut items = Vec::new();
    for record in reader.records().flatten() {
        let filled = record.iter().map(str::trim).filter(|item| !item.is_empty());
        items.extend(filled.map(str::to_owned));
    }
    items
}
