//! Checks a request's credentials and passes it to its route.
//!
//! A route that returns `None` answers 404.

mod assets;
mod checks;
mod collaborators;
mod graphql;
mod issues;
mod merges;
mod pulls;
mod refs;
mod releases;
mod repositories;
mod reviews;
mod workflows;

use std::sync::LazyLock;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::http::{Request, Response};
use super::state::World;
use super::{REPLY_MARK, TOKEN};

/// A blank value for each field that GitHub always gives, as printed by `.ci/required_fields.py`.
static REQUIRED_FIELDS: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../required_fields.json")).unwrap());

/// A request with valid credentials.
struct Call<'a> {
    request: &'a Request,
    method: &'a str,
    body: Value,
    login: String,
    may_write: bool,
    now: Timestamp,
}

pub fn answer(world: &mut World, request: &Request) -> Response {
    if !request.has_valid_token() {
        return Response::error(401, "Bad credentials");
    }
    let method = request.method.as_str();
    let may_write = request.token() == Some(TOKEN);
    let call = Call {
        request,
        method,
        body: request.json(),
        login: world.login.clone(),
        may_write,
        now: world.now(),
    };
    let segments = request.segments();
    let segments: Vec<&str> = segments.iter().map(String::as_str).collect();
    let path = match segments.as_slice() {
        ["api", "graphql"] if request.is_to_enterprise() => return graphql::answer(world, &call),
        ["graphql"] if !request.is_to_enterprise() => return graphql::answer(world, &call),
        ["api", "uploads", path @ ..] if request.is_to_enterprise() => Some(path),
        ["api", "v3", path @ ..] if request.is_to_enterprise() => Some(path),
        path => (!request.is_to_enterprise()).then_some(path),
    };
    path.and_then(|path| route(world, &call, path))
        .unwrap_or_else(|| Response::error(404, "Not Found"))
}

fn route(world: &mut World, call: &Call, path: &[&str]) -> Option<Response> {
    let is_write = call.method != "GET";
    let forbidden = (is_write && !call.may_write)
        .then(|| Response::error(403, "Resource not accessible by personal access token"));
    let ["repos", owner, name, path @ ..] = path else {
        return forbidden.or_else(|| repositories::of_accounts(world, call, path));
    };
    let name = format!("{owner}/{name}").to_lowercase();
    let lacks_scope = call.may_write
        && world
            .scopes
            .as_ref()
            .is_some_and(|scopes| !scopes.contains(&"repo"));
    let repo = world.repos.get_mut(&name)?;
    if lacks_scope && (is_write || repo.visibility != "public") {
        return None;
    }
    if repo
        .hidden_from
        .iter()
        .any(|token| call.request.token() == Some(token))
    {
        return None;
    }
    match path {
        _ if forbidden.is_some() => forbidden,
        ["forks"] => repositories::forks(world, &name, call),
        _ if is_write && repo.archived && call.body["archived"] != false => Some(Response::error(
            403,
            "Repository was archived so is read-only.",
        )),
        [] => repositories::answer(repo, &name, call),
        ["collaborators" | "invitations", ..] => collaborators::answer(repo, call, path),
        ["issues", path @ ..] => issues::answer(repo, call, path),
        ["pulls", _, "merge" | "merge-async", ..] | ["stacks", ..] => {
            merges::answer(repo, call, path)
        }
        ["pulls", "comments", ..] | ["pulls", _, "reviews" | "comments", ..] => {
            reviews::answer(repo, call, &path[1..])
        }
        ["pulls", path @ ..] => pulls::answer(repo, &name, call, path),
        ["commits", sha, kind] => checks::answer(repo, call, sha, kind),
        ["actions", path @ ..] => workflows::answer(repo, call, path),
        ["releases", "assets", _] | ["releases", _, "assets"] if path[1] != "tags" => {
            assets::answer(repo, call, &path[1..])
        }
        ["releases", path @ ..] => releases::answer(repo, call, path),
        _ => refs::answer(repo, call, path),
    }
}

/// Completes an object of this schema. Each text that is filled in is [`REPLY_MARK`].
fn object(schema: &str, mut given: Value) -> Value {
    let fields = given.as_object_mut().unwrap();
    for (name, blank) in REQUIRED_FIELDS[schema].as_object().unwrap() {
        let filler = if blank == "" {
            json!(REPLY_MARK)
        } else {
            blank.clone()
        };
        fields.entry(name).or_insert(filler);
    }
    given
}

fn user(login: &str) -> Value {
    let kind = if login.ends_with("[bot]") {
        "Bot"
    } else {
        "User"
    };
    json!({"login": login, "type": kind})
}

/// Refuses a field, with a code such as `invalid`, `missing_field` or `already_exists`.
fn invalid(resource: &str, field: &str, code: &str) -> Response {
    validation_failed(json!({"resource": resource, "field": field, "code": code}))
}

fn refused(resource: &str, message: &str) -> Response {
    validation_failed(json!({"resource": resource, "code": "custom", "message": message}))
}

fn validation_failed(error: Value) -> Response {
    Response::error_with(
        422,
        json!({"message": "Validation Failed", "errors": [error]}),
    )
}

impl Call<'_> {
    fn text(&self, field: &str) -> Option<String> {
        self.body[field].as_str().map(str::to_owned)
    }

    /// Returns the trimmed title, or `None` if it is missing or blank.
    fn title(&self) -> Option<String> {
        self.text("title")
            .map(|title| title.trim().to_owned())
            .filter(|title| !title.is_empty())
    }

    fn names(&self, field: &str) -> Option<Vec<String>> {
        serde_json::from_value(self.body[field].clone()).ok()
    }

    /// Whether a value passes the query parameter of this name, if there is one.
    fn wants(&self, name: &str, value: &str) -> bool {
        self.request
            .query(name)
            .is_none_or(|wanted| wanted == value)
    }

    /// Whether something that last changed at this time passes the request's `since` filter.
    fn is_since(&self, at: Timestamp) -> bool {
        self.request
            .query("since")
            .is_none_or(|since| since.parse().is_ok_and(|since: Timestamp| at >= since))
    }

    /// A list shows only open items, unless the request asks for another state.
    fn wants_state(&self, state: &str) -> bool {
        ["all", state].contains(&self.request.query("state").as_deref().unwrap_or("open"))
    }

    /// Returns the requested page of a list, with links to the other pages.
    fn page(&self, items: impl Iterator<Item = Value>) -> Response {
        self.page_in(items, |page, _| json!(page))
    }

    /// Like [`Self::page`], with a body that `wrap` makes from the page and the list's length.
    fn page_in(
        &self,
        items: impl Iterator<Item = Value>,
        wrap: impl FnOnce(Vec<&Value>, usize) -> Value,
    ) -> Response {
        let request = self.request;
        let items = items.collect::<Vec<_>>();
        let number = |name| {
            request
                .query(name)
                .and_then(|value| value.parse::<usize>().ok())
                .filter(|n| *n > 0)
        };
        let size = number("per_page").unwrap_or(30).min(100);
        let page = number("page").unwrap_or(1);
        let last = items.len().div_ceil(size);
        let others = request.query.iter().filter(|(name, _)| name != "page");
        let others: String = others
            .map(|(name, value)| format!("{name}={value}&"))
            .collect();
        let has_earlier = page > 1;
        let has_later = page < last;
        let links = [
            ("prev", page - 1, has_earlier),
            ("next", page + 1, has_later),
            ("last", last, has_later),
            ("first", 1, has_earlier),
        ];
        let links = links.into_iter().filter(|(_, _, applies)| *applies);
        let links: Vec<_> = links
            .map(|(rel, page, _)| {
                format!(
                    "<{}?{others}page={page}>; rel=\"{rel}\"",
                    request.url(&request.path)
                )
            })
            .collect();
        let shown = items.iter().skip(size * (page - 1)).take(size).collect();
        let mut response = Response::json(200, wrap(shown, items.len()));
        response.is_list = true;
        if links.is_empty() {
            response
        } else {
            response.with_header("Link", links.join(", "))
        }
    }
}
