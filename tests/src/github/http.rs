//! Implements as much HTTP/1.1 as `gh` needs, with one request on each connection.

use std::io::{self, BufRead, BufReader, Read, Write};

use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::{ENTERPRISE_HOST, HOST, READ_TOKEN, REPLY_MARK, TOKEN};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// The path as it was sent, without the query.
    pub path: String,
    /// The query as it was sent.
    pub query: Vec<(String, String)>,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    /// Returns the method and the path, such as `GET /user`.
    pub fn route(&self) -> String {
        format!("{} {}", self.method, self.path)
    }

    pub fn segments(&self) -> Vec<String> {
        self.path.split('/').skip(1).map(decode).collect()
    }

    pub fn query(&self, name: &str) -> Option<String> {
        self.query
            .iter()
            .find(|(found, _)| found == name)
            .map(|(_, value)| decode(value))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(found, _)| found.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_str())
    }

    pub fn token(&self) -> Option<&str> {
        self.header("authorization")?.split(' ').nth(1)
    }

    /// A GraphQL query is a POST, but changes nothing.
    pub fn is_write(&self) -> bool {
        if self.path.ends_with("/graphql")
            && let Some(query) = self.json()["query"].as_str()
        {
            return query.trim_start().starts_with("mutation");
        }
        self.method != "GET"
    }

    pub(super) fn has_valid_token(&self) -> bool {
        matches!(self.token(), Some(TOKEN | READ_TOKEN))
    }

    pub(super) fn is_to_enterprise(&self) -> bool {
        self.header("host") == Some(ENTERPRISE_HOST)
    }

    /// Whether it went to the address at which GitHub takes a release's files.
    pub(super) fn is_upload(&self) -> bool {
        if self.is_to_enterprise() {
            self.path.starts_with("/api/uploads/")
        } else {
            self.header("host") == Some(&format!("uploads.{HOST}"))
        }
    }

    /// Returns the URL of another path on the host that this request went to.
    pub(super) fn url(&self, path: &str) -> String {
        let scheme = if self.is_to_enterprise() {
            "https"
        } else {
            "http"
        };
        format!("{scheme}://{}{path}", self.header("host").unwrap())
    }

    /// Parses the body, or returns null if it is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub(crate) fn read(source: impl Read) -> io::Result<Self> {
        let mut source = BufReader::new(source);
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            head += &line(&mut source)?;
        }
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut parsed = httparse::Request::new(&mut headers);
        parsed.parse(head.as_bytes()).map_err(io::Error::other)?;
        let target = parsed.path.unwrap();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let mut request = Self {
            method: parsed.method.unwrap().to_owned(),
            path: path.to_owned(),
            query: query
                .split('&')
                .filter_map(|pair| pair.split_once('='))
                .map(|(k, v)| (k.into(), v.into()))
                .collect(),
            headers: parsed
                .headers
                .iter()
                .map(|h| (h.name.into(), String::from_utf8_lossy(h.value).into()))
                .collect(),
            body: Vec::new(),
        };
        if request.header("transfer-encoding") == Some("chunked") {
            request.body = read_chunked(&mut source)?;
        } else if let Some(length) = request.header("content-length") {
            source
                .take(length.parse().map_err(io::Error::other)?)
                .read_to_end(&mut request.body)?;
        }
        Ok(request)
    }
}

fn read_chunked(source: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut body = Vec::new();
    loop {
        let length = u64::from_str_radix(line(source)?.trim(), 16).map_err(io::Error::other)?;
        source.take(length).read_to_end(&mut body)?;
        line(source)?;
        if length == 0 {
            return Ok(body);
        }
    }
}

fn line(source: &mut impl BufRead) -> io::Result<String> {
    let mut line = String::new();
    if source.read_line(&mut line)? == 0 {
        Err(io::ErrorKind::UnexpectedEof.into())
    } else {
        Ok(line)
    }
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

pub struct Response {
    pub(super) status: u16,
    headers: Vec<(&'static str, String)>,
    pub(super) body: String,
    /// Whether this is a page of a list, which may lag.
    pub(super) is_list: bool,
    is_cut_off: bool,
}

impl Response {
    pub fn empty(status: u16) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: String::new(),
            is_list: false,
            is_cut_off: false,
        }
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::error_with(status, json!({"message": message}))
    }

    pub fn error_with(status: u16, mut body: Value) -> Self {
        if body.is_object() {
            body["documentation_url"] = json!(REPLY_MARK);
        }
        Self::json(status, body)
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self {
            body: body.to_string(),
            ..Self::empty(status)
        }
        .with_header("Content-Type", "application/json".into())
    }

    /// Sends only half of the body that the headers promise.
    pub fn cut_off(mut self) -> Self {
        self.is_cut_off = true;
        self
    }

    pub fn with_default_header(self, name: &'static str, value: String) -> Self {
        if self
            .headers
            .iter()
            .any(|(found, _)| found.eq_ignore_ascii_case(name))
        {
            return self;
        }
        self.with_header(name, value)
    }

    pub fn with_header(mut self, name: &'static str, value: String) -> Self {
        self.headers.push((name, value));
        self
    }

    pub fn write(self, now: Timestamp, mut sink: impl Write) -> io::Result<()> {
        let Self {
            status,
            headers,
            body,
            is_cut_off,
            ..
        } = self;
        let date = now.strftime("%a, %d %b %Y %H:%M:%S GMT");
        let headers: String = headers
            .iter()
            .map(|(name, value)| format!("{name}: {value}\r\n"))
            .collect();
        let fixed = format!(
            "Date: {date}\r\nConnection: close\r\nContent-Length: {}\r\n",
            body.len()
        );
        let mark = format!("X-GitHub-Request-Id: {REPLY_MARK}\r\n");
        let head = format!("HTTP/1.1 {status} Stand-in\r\n{fixed}{mark}{headers}\r\n");
        let sent = if is_cut_off {
            body.len() / 2
        } else {
            body.len()
        };
        sink.write_all(&[head.as_bytes(), &body.as_bytes()[..sent]].concat())
    }
}
