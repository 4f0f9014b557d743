//! Builds calls that would be accepted, for the catalog and for a refusal of arguments.

use airlock_proto::text::safe_json;
use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::{Value, json};

use super::action::Behaviour;
use super::github::NameKind;
use super::local::Place;
use super::{Action, IfAbsent, Param, ParamKind};
use crate::model::Arguments;

/// A longer value is not repeated back to the agent.
const REPEATED_BYTES: usize = 300;

#[derive(Clone, Default)]
pub struct ExampleCall {
    pub arguments: Arguments,
    /// The arguments whose values are not the agent's own.
    made_up: Vec<String>,
    /// An argument that the agent sent, and that doesn't go with the others.
    left_out: Option<String>,
}

impl ExampleCall {
    fn with_example(mut self, param: &Param, place: &Place<'_>) -> Self {
        self.arguments
            .insert(param.name.clone(), example(param, place));
        if !self.made_up.contains(&param.name) {
            self.made_up.push(param.name.clone());
        }
        self
    }

    fn without(mut self, param: &Param) -> Self {
        self.arguments.remove(&param.name);
        self.made_up.retain(|name| *name != param.name);
        self.left_out = Some(param.name.clone());
        self
    }

    /// The last sentence of a refusal. It ends with the arguments as JSON.
    pub fn sentence(&self) -> String {
        let names: Vec<String> = self
            .made_up
            .iter()
            .map(|name| format!("`{name}`"))
            .collect();
        let advice = if names.is_empty() {
            String::new()
        } else {
            format!(" (put your own values in {})", names.join(", "))
        };
        let without = match &self.left_out {
            Some(name) => format!("Leaving out `{name}` changes what is asked for. "),
            None => String::new(),
        };
        format!(
            "{without}These arguments would be accepted{advice}: {}",
            safe_json(&json!(self.arguments))
        )
    }
}

impl Action {
    /// Lists calls that might be accepted, starting with those that keep the most of what was sent.
    pub fn calls_like<'a>(
        &'a self,
        sent: &Arguments,
        place: &'a Place<'a>,
    ) -> impl Iterator<Item = ExampleCall> + 'a {
        let starts = [
            self.corrected(sent, place),
            self.corrected(&Arguments::new(), place),
        ];
        // A server's schema may ask for anything, so no example can be made up for it.
        let starts = starts.into_iter().filter(|_| self.tool().is_none());
        starts.flat_map(move |call| {
            let mut calls = vec![call.clone()];
            // Arguments that are each valid may still lack a companion, or not go together.
            let optional = self.params.iter().filter(|param| param.is_optional());
            let (used, unused): (Vec<_>, Vec<_>) =
                optional.partition(|param| call.arguments.contains_key(&param.name));
            calls.extend(
                unused
                    .iter()
                    .map(|param| call.clone().with_example(param, place)),
            );
            calls.extend(used.iter().map(|param| call.clone().without(param)));
            calls.extend(
                self.params
                    .iter()
                    .map(|param| call.clone().with_example(param, place)),
            );
            calls
        })
    }

    /// The example for the catalog. It looks at no file, since every connection builds the catalog.
    pub(super) fn example(&self, place: &Place<'_>) -> Option<Arguments> {
        let is_complete = |arguments: &Arguments| match &self.behaviour {
            Behaviour::GitHub(parse) => self
                .read(arguments, place.registry)
                .is_ok_and(|valid| parse(&valid.arguments).is_ok()),
            _ => true,
        };
        let required = self.corrected(&Arguments::new(), place).arguments;
        if is_complete(&required) {
            return Some(required);
        }
        self.calls_like(&Arguments::new(), place)
            .map(|call| call.arguments)
            .find(is_complete)
    }

    /// Keeps each valid argument, and puts an example in the place of one that is wrong or missing.
    fn corrected(&self, sent: &Arguments, place: &Place<'_>) -> ExampleCall {
        let host = &place.registry.config.github.host;
        let sent = self.rename(sent, host).sent;
        let mut call = ExampleCall::default();
        for param in &self.params {
            call = corrected_argument(call, param, sent.get(&param.name), place);
        }
        for option in self.options() {
            // An example key or deadline would do harm if it were copied, so a wrong one is left out.
            let value = sent.get(&option.name);
            if !option.is_optional() || option.read(value, host).is_ok() {
                call = corrected_argument(call, option, value, place);
            }
        }
        call
    }
}

fn corrected_argument(
    mut call: ExampleCall,
    param: &Param,
    sent: Option<&Value>,
    place: &Place<'_>,
) -> ExampleCall {
    match param.read(sent, &place.registry.config.github.host) {
        Ok(Some(_)) if sent.is_none() => call,
        Ok(None) => call,
        Ok(Some(value)) if value.to_string().len() <= REPEATED_BYTES => {
            call.arguments.insert(param.name.clone(), value);
            call
        }
        Ok(Some(_)) | Err(_) => {
            call = call.with_example(param, place);
            if let Some(choice) = nearest_choice(&param.kind, sent) {
                call.arguments.insert(param.name.clone(), choice.into());
            }
            call
        }
    }
}

/// Finds the choice that a wrong value is short for, such as `closed` for `close`.
fn nearest_choice(kind: &ParamKind, sent: Option<&Value>) -> Option<String> {
    let ParamKind::Choice(choices) = kind else {
        return None;
    };
    let sent = sent?.as_str()?.trim().to_lowercase();
    let is_near = |choice: &&String| choice.starts_with(&sent) || sent.starts_with(choice.as_str());
    choices.iter().find(is_near).cloned()
}

fn example(param: &Param, place: &Place<'_>) -> Value {
    match &param.if_absent {
        IfAbsent::Default(value) | IfAbsent::Implied(value) => value.clone(),
        IfAbsent::Refuse | IfAbsent::Nothing => value_of(&param.kind, &param.name, place),
    }
}

fn value_of(kind: &ParamKind, name: &str, place: &Place<'_>) -> Value {
    match kind {
        ParamKind::GitHub(kind) => name_of(*kind, name, place),
        ParamKind::Choice(values) => json!(values.first()),
        ParamKind::Integer(range) => 1.clamp(*range.start(), *range.end()).into(),
        ParamKind::Boolean => false.into(),
        ParamKind::Text | ParamKind::Remark(_) | ParamKind::Content => format!("<{name}>").into(),
        ParamKind::Pattern(pattern) => {
            json!(
                regex_syntax::parse(pattern.written())
                    .ok()
                    .map(|hir| text_matching(&hir))
            )
        }
        ParamKind::Path => format!("{name}.txt").into(),
        ParamKind::Digest => "0".repeat(64).into(),
        ParamKind::Argv => json!(["ls", "-l"]),
        ParamKind::Url => "https://example.com/".into(),
        ParamKind::AppName => {
            let first = place.registry.config.desktop.apps.keys().next();
            first
                .map_or_else(|| "editor".to_owned(), ToString::to_string)
                .into()
        }
        ParamKind::Object(fields) => {
            let required = fields.iter().filter(|field| !field.is_optional());
            let fields = required.map(|field| (field.name.clone(), example(field, place)));
            Value::Object(fields.collect())
        }
        ParamKind::List(item) | ParamKind::Replacement(item) => {
            json!([value_of(item, name, place)])
        }
    }
}

fn name_of(kind: NameKind, param: &str, place: &Place<'_>) -> Value {
    match kind {
        NameKind::Repo | NameKind::NewRepo => {
            listed_repo(place).unwrap_or_else(|| "acme/app".into())
        }
        NameKind::Login | NameKind::LoginOrBot => "octocat".into(),
        NameKind::Team => "my-team".into(),
        NameKind::Role => "pull".into(),
        NameKind::Number => 41.into(),
        NameKind::Label => "bug".into(),
        NameKind::Branch if param == "base" => "main".into(),
        NameKind::Branch | NameKind::Head | NameKind::Ref => "my-branch".into(),
        NameKind::Tag => "v1.2.3".into(),
        NameKind::Sha | NameKind::Commit => "0123456789abcdef0123456789abcdef01234567".into(),
        NameKind::Workflow => "ci.yml".into(),
        NameKind::Input => "name=value".into(),
    }
}

/// A repository from the agent's `repos`, since any other would be refused.
fn listed_repo(place: &Place<'_>) -> Option<Value> {
    let listed = place.registry.agent(place.agent)?.repos.as_ref()?;
    listed.iter().find_map(|pattern| {
        let repo = first_alternative(pattern.get_ref())
            .replace('*', "app")
            .replace('?', "a");
        NameKind::Repo
            .read(&repo.into(), &place.registry.config.github.host)
            .ok()
    })
}

/// Turns `acme/{app,site}` into `acme/app`.
fn first_alternative(pattern: &str) -> String {
    let Some((before, rest)) = pattern.split_once('{') else {
        return pattern.to_owned();
    };
    let (choices, after) = rest.split_once('}').unwrap_or((rest, ""));
    let first = choices.split(',').next().unwrap_or_default().trim();
    format!("{before}{first}{}", first_alternative(after))
}

/// Short text that a regular expression matches.
fn text_matching(hir: &Hir) -> String {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => String::new(),
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into_owned(),
        HirKind::Class(Class::Unicode(class)) => {
            let holds = |c: &char| {
                class
                    .iter()
                    .any(|range| (range.start()..=range.end()).contains(c))
            };
            let readable = ('a'..='z').chain('1'..='9').chain('A'..='Z').find(holds);
            readable
                .or_else(|| class.iter().next().map(|range| range.start()))
                .map(String::from)
                .unwrap_or_default()
        }
        HirKind::Repetition(repeated) => {
            let count = repeated.min.max(1).min(repeated.max.unwrap_or(u32::MAX));
            text_matching(&repeated.sub).repeat(count as usize)
        }
        HirKind::Capture(group) => text_matching(&group.sub),
        HirKind::Concat(parts) => parts.iter().map(text_matching).collect(),
        HirKind::Alternation(choices) => choices.first().map(text_matching).unwrap_or_default(),
    }
}
