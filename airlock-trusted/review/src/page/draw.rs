//! Holds what all templates share. They escape all markup, and raw text goes through [`plain`] first.
//!
//! A template marks nothing as `safe` but another template.

use airlock_proto::digest::Digest;
use airlock_proto::reviewer::Summary;
pub use airlock_proto::text::safe as plain;
use askama::Template;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse, Response};
use serde::Serialize;

use super::refusal::Refusal;
use crate::layout::{Status, StatusKind};

pub fn html(template: &impl Template) -> Result<Html<String>, Refusal> {
    template.render().map(Html).map_err(Refusal::internal)
}

/// Answers with data for a script to pass on, where there is nothing to draw.
pub fn json(value: &impl Serialize) -> Result<Response, Refusal> {
    let text = serde_json::to_string(value).map_err(Refusal::internal)?;
    Ok(([(CONTENT_TYPE, "application/json")], text).into_response())
}

/// A review on screen is out of date once this differs. Who may approve can change without a new revision.
pub fn version(request: &Summary) -> String {
    let mut version = format!("{}/{}/{}", request.id, request.revision, request.phase);
    if request.held_by.is_some() {
        version += "/held";
    }
    if request.approvals.is_some() {
        let standing = Digest::of_json(&(&request.approvals, &request.restriction));
        version += &format!("/{standing}");
    }
    version
}

/// The CSS class that colours a status.
pub fn colour(status: &Status) -> &'static str {
    match status.kind {
        StatusKind::Waiting => "wait",
        StatusKind::Busy => "busy",
        StatusKind::Urgent | StatusKind::Bad => "bad",
        StatusKind::Good => "good",
        StatusKind::Quiet => "quiet",
    }
}
