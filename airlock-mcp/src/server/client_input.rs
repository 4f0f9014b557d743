//! Reads and parses lines from the MCP client, and refuses those that are malformed or over a
//! limit.

use std::fmt;
use std::io;

use airlock_proto::frame::{self, FrameError};
use airlock_proto::limits::FRAME_BYTES;
use rmcp::ErrorData;
use rmcp::model::{CallToolRequest, ClientJsonRpcMessage, RequestId};
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

const BOM: &[u8] = "\u{feff}".as_bytes();
/// How many bytes at each end of an over-long line are searched for the message's id.
const ID_SEARCH_BYTES: usize = 4096;

pub enum Line {
    Message(Box<ClientJsonRpcMessage>),
    /// The error never quotes the line, because some harnesses repeat a call when its error
    /// contains certain words.
    Refused(ErrorData, Option<RequestId>),
    Ignored,
}

/// Reads the next line, or returns `None` when the input has ended.
pub async fn read(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Option<Line>> {
    let max_length = BOM.len() + FRAME_BYTES + "\r\n".len();
    let mut line = Vec::new();
    if input
        .take(max_length as u64)
        .read_until(b'\n', &mut line)
        .await?
        == 0
    {
        return Ok(None);
    }
    let text = line.strip_prefix(BOM).unwrap_or(&line);
    if line.len() < max_length || line.ends_with(b"\n") {
        return Ok(Some(parse(text.trim_ascii())));
    }
    let tail = skip_rest(input, &text[text.len() - ID_SEARCH_BYTES..]).await?;
    let id = leading_id(&text[..ID_SEARCH_BYTES]).or_else(|| trailing_id(&tail));
    Ok(Some(over_limit(&FrameError::TooLong, id)))
}

fn parse(text: &[u8]) -> Line {
    if text.is_empty() {
        return Line::Ignored;
    }
    let mut message: Value = match frame::decode(text) {
        Ok(message) => message,
        Err(FrameError::Malformed(error)) => {
            let reason = format!(
                "the line is not JSON from column {}; send one message a line",
                error.column()
            );
            return Line::Refused(ErrorData::parse_error(reason, None), leading_id(text));
        }
        Err(limit) => return over_limit(&limit, leading_id(text)),
    };
    // Some clients send null for a tool that takes nothing, which rmcp would refuse.
    if let Some(params) = message.get_mut("params").and_then(Value::as_object_mut) {
        params.retain(|name, value| name != "arguments" || !value.is_null());
    }
    let is_notification = message.get("method").is_some() && message.get("id").is_none();
    if let Some(call) = tool_call(&message) {
        return Line::Message(Box::new(call));
    }
    match serde_json::from_value(message) {
        // This server sends no requests, so no response can be meant for it.
        Ok(ClientJsonRpcMessage::Response(_) | ClientJsonRpcMessage::Error(_)) => Line::Ignored,
        Ok(message) => Line::Message(Box::new(message)),
        Err(_) if is_notification => Line::Ignored,
        Err(_) => {
            let reason = "the line is not a JSON-RPC 2.0 request; send one object with jsonrpc, id and method";
            Line::Refused(ErrorData::invalid_request(reason, None), leading_id(text))
        }
    }
}

/// Nearly every message is a tool call, and rmcp would first try to read it as a dozen other kinds.
fn tool_call(message: &Value) -> Option<ClientJsonRpcMessage> {
    let is_call = message["jsonrpc"] == "2.0"
        && message["method"] == "tools/call"
        && message.get("result").or(message.get("error")).is_none();
    let id = RequestId::deserialize(message.get("id").filter(|_| is_call)?).ok()?;
    let call = CallToolRequest::deserialize(message).ok()?;
    Some(ClientJsonRpcMessage::request(call.into(), id))
}

fn over_limit(limit: &FrameError, id: Option<RequestId>) -> Line {
    Line::Refused(ErrorData::invalid_request(limit.to_string(), None), id)
}

/// Discards the rest of a line, and returns the line's last bytes.
async fn skip_rest(input: &mut (impl AsyncBufRead + Unpin), so_far: &[u8]) -> io::Result<Vec<u8>> {
    let mut tail = so_far.to_vec();
    while input
        .take(ID_SEARCH_BYTES as u64)
        .read_until(b'\n', &mut tail)
        .await?
        > 0
        && !tail.ends_with(b"\n")
    {
        tail.drain(..tail.len() - ID_SEARCH_BYTES);
    }
    Ok(tail)
}

/// Finds the id in the start of a message that may be cut off or malformed. An error that carries
/// the id ends the client's call at once.
fn leading_id(text: &[u8]) -> Option<RequestId> {
    struct IdFinder<'a>(&'a mut Option<RequestId>);

    impl<'de> Visitor<'de> for IdFinder<'_> {
        type Value = ();

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
            while let Some(name) = fields.next_key::<String>()? {
                if name == "id" {
                    *self.0 = fields.next_value()?;
                    break;
                }
                fields.next_value::<IgnoredAny>()?;
            }
            Ok(())
        }
    }

    let mut id = None;
    let _ = serde_json::Deserializer::from_slice(text).deserialize_map(IdFinder(&mut id));
    id
}

/// Finds the id of a message that has it as its last field. An `id` inside `params` is not mistaken
/// for it, because the extra closing braces don't parse.
fn trailing_id(tail: &[u8]) -> Option<RequestId> {
    let start = tail.windows(4).rposition(|bytes| bytes == br#""id""#)?;
    let closed = [b"{", &tail[start..]].concat();
    serde_json::from_slice::<IgnoredAny>(&closed).ok()?;
    leading_id(&closed)
}
