//! Reads a Markdown page into the parts that the manual's tests check.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

use crate::structure::{checkout, files_in};

static HTML_LINK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\b(?:src|href)="([^"]*)""#).unwrap());

#[derive(Default)]
pub struct Page {
    pub path: PathBuf,
    /// The anchors that GitHub makes of the headings.
    pub anchors: BTreeSet<String>,
    /// The targets of links and pictures, as they are written.
    pub links: Vec<String>,
    pub code_spans: Vec<String>,
    pub blocks: Vec<Block>,
}

pub struct Block {
    /// The page and the line, for a failure's message.
    pub place: String,
    /// This is empty if the block names no language.
    pub language: String,
    pub text: String,
}

pub fn docs() -> PathBuf {
    checkout().join("docs")
}

pub fn all_pages() -> Vec<Page> {
    let mut paths = files_in(&docs());
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "md"));
    paths.push(checkout().join("README.md"));
    paths.iter().map(|path| Page::read(path)).collect()
}

impl Page {
    pub fn read(path: &Path) -> Self {
        Self::parse(path, &fs::read_to_string(path).unwrap())
    }

    pub fn parse(path: &Path, markdown: &str) -> Self {
        let mut page = Self {
            path: path.to_owned(),
            ..Self::default()
        };
        // The text since the start of the last heading or code block.
        let mut text = String::new();
        for (event, range) in Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter() {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Html(html) | Event::InlineHtml(html) => {
                    let targets = HTML_LINK.captures_iter(&html);
                    page.links.extend(targets.map(|found| found[1].to_owned()));
                }
                Event::Text(part) => text += &part,
                Event::Code(code) => {
                    text += &code;
                    page.code_spans.push(code.into_string());
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::End(TagEnd::Heading(_)) => {
                    page.anchors.insert(anchor(&text));
                }
                Event::Start(Tag::CodeBlock(kind)) => {
                    let line = markdown[..range.start].matches('\n').count() + 1;
                    text.clear();
                    page.blocks.push(Block {
                        place: format!("{}:{line}", path.display()),
                        language: match kind {
                            CodeBlockKind::Fenced(language) => language.into_string(),
                            CodeBlockKind::Indented => String::new(),
                        },
                        text: String::new(),
                    });
                }
                Event::End(TagEnd::CodeBlock) => {
                    page.blocks.last_mut().unwrap().text.clone_from(&text);
                }
                _ => {}
            }
        }
        page
    }
}

fn anchor(heading: &str) -> String {
    heading
        .to_lowercase()
        .replace(' ', "-")
        .replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
}
