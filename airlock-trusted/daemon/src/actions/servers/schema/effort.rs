//! Works out an upper bound on what a schema will cost before the validator is given it. A few references that
//! each name the next one twice would otherwise keep it busy for years.

use regex_syntax::hir::{Hir, HirKind};
use serde_json::Value;

use super::children;

/// One unit is about one step of a pattern over one byte.
const BUDGET: usize = 20_000_000;
const VISIT: usize = 100;
/// Compiling a pattern costs this much, and then this much for each of its states.
const PATTERN: usize = 50_000;
const PATTERN_STATE: usize = 200;
/// Both the validator and these walks recurse, so this protects the stack.
const MAX_NESTING: usize = 64;

/// What a keyword's schemas are applied to.
#[derive(Clone, Copy)]
enum Target {
    Same,
    /// The field that has this name.
    Field,
    /// Any field or item may be meant, so all are counted.
    Children,
    /// The names of the fields.
    Names,
}

struct Walk<'a> {
    root: &'a Value,
    left: usize,
    /// The schemas that are being visited, from the root down.
    open: Vec<&'a Value>,
}

enum Stop {
    TooCostly,
    ForeignReference,
}

pub fn check_compiling(root: &Value) -> Result<(), String> {
    Walk::new(root).compile(root).map_err(|stop| {
        match stop {
            Stop::TooCostly => "its input schema would take too long to check",
            Stop::ForeignReference => {
                "its input schema has a $ref that is not a path into the schema itself"
            }
        }
        .to_owned()
    })
}

pub fn check_validating(root: &Value, arguments: &Value) -> Result<(), String> {
    let walked = Walk::new(root).validate(root, arguments);
    walked.map_err(|_| {
        "these arguments would take too long to check against the tool's schema".to_owned()
    })
}

/// About how many states a pattern has. This is `None` if it needs more than a linear matcher offers.
pub fn pattern_size(pattern: &str) -> Option<usize> {
    fn size(part: &Hir) -> usize {
        let inner = part
            .kind()
            .subs()
            .iter()
            .map(size)
            .fold(1, usize::saturating_add);
        match part.kind() {
            HirKind::Repetition(times) => {
                inner.saturating_mul(times.max.unwrap_or(times.min).max(1) as usize)
            }
            HirKind::Literal(text) => text.0.len(),
            _ => inner,
        }
    }
    regex_syntax::parse(pattern).ok().as_ref().map(size)
}

impl<'a> Walk<'a> {
    fn new(root: &'a Value) -> Self {
        Self {
            root,
            left: BUDGET,
            open: Vec::new(),
        }
    }

    fn compile(&mut self, schema: &'a Value) -> Result<(), Stop> {
        if self.open.iter().any(|open| std::ptr::eq(*open, schema)) {
            return self.spend(VISIT);
        }
        self.enter(schema)?;
        for size in pattern_sizes(schema) {
            self.spend(size.saturating_mul(PATTERN_STATE).saturating_add(PATTERN))?;
        }
        for (_, _, inner) in self.inner_schemas(schema)? {
            self.compile(inner)?;
        }
        self.open.pop();
        Ok(())
    }

    fn validate(&mut self, schema: &'a Value, value: &Value) -> Result<(), Stop> {
        self.enter(schema)?;
        let names = || {
            value
                .as_object()
                .into_iter()
                .flat_map(|fields| fields.keys())
        };
        let bytes = value.as_str().map_or(0, str::len) + names().map(String::len).sum::<usize>();
        self.spend(bytes + children(value).count())?;
        for size in pattern_sizes(schema) {
            self.spend(size.saturating_mul(bytes).saturating_add(VISIT * 20))?;
        }
        for keyword in ["enum", "const", "required", "dependentRequired"] {
            self.spend(schema.get(keyword).map_or(0, weight))?;
        }
        if schema.get("uniqueItems").is_some() {
            self.spend(weight(value))?;
        }
        for (target, name, inner) in self.inner_schemas(schema)? {
            match target {
                Target::Same => self.validate(inner, value)?,
                Target::Field => value
                    .get(name)
                    .map_or(Ok(()), |field| self.validate(inner, field))?,
                Target::Children => {
                    children(value).try_for_each(|child| self.validate(inner, child))?
                }
                Target::Names => {
                    names().try_for_each(|name| self.validate(inner, &name.as_str().into()))?
                }
            }
        }
        self.open.pop();
        Ok(())
    }

    fn enter(&mut self, schema: &'a Value) -> Result<(), Stop> {
        self.open.push(schema);
        if self.open.len() > MAX_NESTING {
            return Err(Stop::TooCostly);
        }
        self.spend(VISIT)
    }

    fn spend(&mut self, cost: usize) -> Result<(), Stop> {
        self.left = self.left.checked_sub(cost).ok_or(Stop::TooCostly)?;
        Ok(())
    }

    /// Lists the schemas that this one applies, each with its target and the name that it is listed under.
    fn inner_schemas(
        &mut self,
        schema: &'a Value,
    ) -> Result<Vec<(Target, &'a str, &'a Value)>, Stop> {
        let mut found = Vec::new();
        let keywords = schema.as_object().into_iter().flatten();
        for (keyword, value) in keywords {
            let (target, is_named) = match keyword.as_str() {
                "$ref" => {
                    found.push((
                        Target::Same,
                        "",
                        self.resolve(value).ok_or(Stop::ForeignReference)?,
                    ));
                    continue;
                }
                "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else" => {
                    (Target::Same, false)
                }
                "dependentSchemas" | "dependencies" => (Target::Same, true),
                "properties" => (Target::Field, true),
                "patternProperties" => (Target::Children, true),
                "additionalProperties"
                | "items"
                | "prefixItems"
                | "additionalItems"
                | "contains" => (Target::Children, false),
                "propertyNames" => (Target::Names, false),
                _ => continue,
            };
            match value {
                Value::Object(named) if is_named => {
                    found.extend(
                        named
                            .iter()
                            .map(|(name, inner)| (target, name.as_str(), inner)),
                    );
                }
                Value::Array(list) => found.extend(list.iter().map(|inner| (target, "", inner))),
                inner => found.push((target, "", inner)),
            }
        }
        self.spend((found.len() + children(schema).count()) * VISIT / 10)?;
        Ok(found)
    }

    fn resolve(&self, reference: &Value) -> Option<&'a Value> {
        let pointer = reference.as_str()?.strip_prefix('#')?;
        let pointer = percent_encoding::percent_decode_str(pointer)
            .decode_utf8()
            .ok()?;
        self.root.pointer(&pointer)
    }
}

fn pattern_sizes(schema: &Value) -> impl Iterator<Item = usize> {
    let of_names = schema["patternProperties"]
        .as_object()
        .into_iter()
        .flat_map(|patterns| patterns.keys());
    let patterns = schema["pattern"]
        .as_str()
        .into_iter()
        .chain(of_names.map(String::as_str));
    patterns.map(|pattern| {
        pattern_size(pattern).map_or(BUDGET, |size| size.saturating_add(pattern.len()))
    })
}

/// What it costs to compare a value with another.
fn weight(value: &Value) -> usize {
    VISIT / 10 + value.as_str().map_or(0, str::len) + children(value).map(weight).sum::<usize>()
}
