//! Holds what all templates share. They escape all markup, and raw text goes through [`plain`] first.
//!
//! A template marks nothing as `safe` but another template.

pub use airlock_proto::text::safe as plain;
use askama::Template;
use axum::response::Html;

use super::refusal::Refusal;
use crate::layout::{Status, StatusKind};

pub fn html(template: &impl Template) -> Result<Html<String>, Refusal> {
    template.render().map(Html).map_err(Refusal::internal)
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
