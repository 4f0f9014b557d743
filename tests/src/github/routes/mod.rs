//! Checks a request's credentials and passes it to its route.
//!
//! A route that returns `None` answers 404.

mod collaborators;
mod issues;
mod pulls;
mod refs;
mod releases;
mod repositories;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::TOKEN;
use super::http::{Request, Response};
use super::state::World;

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
    let repo = world.repos.get_mut(&name)?;
    if repo
        .hidden_from
        .iter()
        .any(|token| call.request.token() == Some(token))
    {
        return None;
    }
    match path {
        _ if forbidden.is_some() => forbidden,
        _ if is_write && repo.archived && call.body["archived"] != false => Some(Response::error(
            403,
            "Repository was archived so is read-only.",
        )),
        [] => repositories::answer(repo, &name, call),
        ["collaborators" | "invitations", ..] => collaborators::answer(repo, call, path),
        ["issues", path @ ..] => issues::answer(repo, call, path),
        ["pulls", path @ ..] => pulls::answer(repo, owner, call, path),
        ["releases", path @ ..] => releases::answer(repo, call, path),
        _ => refs::answer(repo, call, path),
    }
}

fn invalid() -> Response {
    Response::error(422, "Validation Failed")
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
        let request = self.request;
        let items = items.collect::<Vec<_>>();
        let number = |name| {
            request
                .query(name)
                .and_then(|value| value.parse::<usize>().ok())
                .filter(|n| *n > 0)
        };
        let (size, page) = (
            number("per_page").unwrap_or(30).min(100),
            number("page").unwrap_or(1),
        );
        let last = items.len().div_ceil(size);
        let others = request.query.iter().filter(|(name, _)| name != "page");
        let others: String = others
            .map(|(name, value)| format!("{name}={value}&"))
            .collect();
        let (has_earlier, has_later) = (page > 1, page < last);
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
        let response = Response::json(
            200,
            json!(
                items
                    .iter()
                    .skip(size * (page - 1))
                    .take(size)
                    .collect::<Vec<_>>()
            ),
        );
        if links.is_empty() {
            response
        } else {
            response.with_header("Link", links.join(", "))
        }
    }
}
