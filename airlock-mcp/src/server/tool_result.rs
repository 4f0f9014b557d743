//! Turns a request or a batch into an MCP result, with its images and a server's blocks as content of their own.

use rmcp::model::{CallToolResult, ContentBlock};
use serde::Deserialize;
use serde_json::Value;

/// The first block is the JSON, without what the blocks after it hold.
///
/// A server's own failure is not marked as an error, since some harnesses lock every tool after a few.
pub fn tool_result(mut view: Value) -> CallToolResult {
    let mut blocks = Vec::from_iter(take_image(&mut view));
    let mut brief = view.clone();
    blocks.extend(take_blocks(&mut brief));
    if let Some(Value::Array(steps)) = brief.get_mut("requests") {
        for (number, step) in (1..).zip(steps) {
            let of_step = take_blocks(step);
            if !of_step.is_empty() {
                blocks.push(ContentBlock::text(format!("The result of step {number}:")));
                blocks.extend(of_step);
            }
        }
    }
    let mut result = CallToolResult::structured(brief);
    result.structured_content = Some(view);
    result.content.extend(blocks);
    result
}

/// Takes out a local action's picture.
fn take_image(request: &mut Value) -> Option<ContentBlock> {
    let image = request
        .get_mut("result")?
        .as_object_mut()?
        .remove("image")?;
    let data = image["data"].as_str()?;
    Some(ContentBlock::image(data, image["mime_type"].as_str()?))
}

/// Takes out a server's blocks. One that MCP doesn't define goes on as text, since a client would refuse it.
fn take_blocks(request: &mut Value) -> Vec<ContentBlock> {
    let Some(Value::Object(result)) = request.get_mut("result") else {
        return Vec::new();
    };
    let Some(Value::Array(sent)) = result.get("content") else {
        return Vec::new();
    };
    let read = |block: &Value| {
        ContentBlock::deserialize(block).unwrap_or_else(|_| ContentBlock::text(block.to_string()))
    };
    let blocks = sent.iter().map(read).collect();
    result.remove("content");
    blocks
}
