//! Follows every link of the manual, and every mention of one of its files in the code.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use regex::Regex;

use super::page::{Page, all_pages, docs};
use crate::structure::{checkout, files_in, source_files};

/// Returns the file that a link leads to. A link to another site gives `None`, since no test may reach one.
fn follow(page: &Page, link: &str) -> Result<Option<PathBuf>, String> {
    if link.starts_with("https://") {
        return Ok(None);
    }
    let broken = |why: &str| format!("{}: {link} {why}", page.path.display());
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = match file {
        "" => page.path.clone(),
        _ => page.path.with_file_name("").join(file),
    };
    let target = target
        .canonicalize()
        .map_err(|_| broken("leads to no file"))?;
    if !anchor.is_empty() && !Page::read(&target).anchors.contains(anchor) {
        return Err(broken("leads to no heading"));
    }
    Ok(Some(target))
}

fn broken_links(page: &Page) -> Vec<String> {
    let followed = page.links.iter().map(|link| follow(page, link));
    followed.filter_map(Result::err).collect()
}

/// Returns those of `files` that none of the pages links to.
fn not_linked(mut files: Vec<PathBuf>, pages: &[Page]) -> Vec<PathBuf> {
    let linked: BTreeSet<PathBuf> = pages
        .iter()
        .flat_map(|page| page.links.iter().map(move |link| follow(page, link)))
        .filter_map(|target| target.ok()?)
        .collect();
    files.retain(|file| !linked.contains(&file.canonicalize().unwrap()));
    files
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let broken: Vec<String> = all_pages().iter().flat_map(broken_links).collect();
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn a_broken_link_is_found_however_it_is_written() {
    for (markdown, count) in [
        ("[a](gone.md)", 1),
        ("[a link that\nwraps](reference.md#gone)", 1),
        ("[a](#gone)", 1),
        ("![a](web/gone.webp)", 1),
        ("<p><img src=\"gone.svg\"></p>", 1),
        ("| a |\n|---|\n| [b](gone.md) |", 1),
        ("[a][b]\n\n[b]: gone.md", 1),
        ("[a](reference.md#the-reviewers-commands) [b](#files)", 0),
        ("`[a](gone.md)`", 0),
    ] {
        let page = Page::parse(&docs().join("reference.md"), markdown);
        assert_eq!(broken_links(&page).len(), count, "{markdown}");
    }
}

#[test]
fn both_tables_of_contents_list_every_page() {
    let contents = docs().join("README.md");
    let mut pages: Vec<PathBuf> = all_pages().into_iter().map(|page| page.path).collect();
    pages.retain(|page| page.starts_with(docs()) && *page != contents);

    for table in [checkout().join("README.md"), contents] {
        let missing = not_linked(pages.clone(), &[Page::read(&table)]);
        assert!(missing.is_empty(), "{table:?} lacks {missing:#?}");
    }
}

#[test]
fn every_picture_and_example_is_linked_from_a_page() {
    let unused = not_linked(files_in(&docs()), &all_pages());
    assert!(unused.is_empty(), "{unused:#?}");
}

#[test]
fn every_file_of_the_manual_that_the_code_names_is_there() {
    let mention =
        Regex::new(r"\bdocs/([\w/-]+\.(?:md|svg|webp|toml|service)(?:#[\w-]+)?)").unwrap();
    let mut mentions = 0;
    for file in source_files() {
        let source = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
        let page = Page {
            path: docs().join("README.md"),
            links: mention
                .captures_iter(&source)
                .map(|found| found[1].to_owned())
                .collect(),
            ..Page::default()
        };
        mentions += page.links.len();
        let broken = broken_links(&page);
        assert!(broken.is_empty(), "{file:?}: {broken:#?}");
    }
    assert!(mentions > 0);
}
