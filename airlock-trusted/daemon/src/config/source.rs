//! Parses one of the owner's TOML files, and makes errors that name the line at fault.

use std::ops::Range;
use std::path::{Path, PathBuf};

use airlock_proto::digest::Digest;
use serde::de::DeserializeOwned;
use zeroize::Zeroizing;

use super::toml_hints;
use crate::home::{self, HomeError, Others};

pub struct SourceFile {
    path: PathBuf,
    text: Zeroizing<String>,
    digest: Digest,
}

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error(transparent)]
    Unreadable(#[from] HomeError),
    #[error("{}, line {line}: {cause}", path.display())]
    Invalid {
        path: PathBuf,
        line: usize,
        cause: String,
    },
}

impl SourceFile {
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        Ok(Self::from_text(
            path,
            &home::read_trusted(path, Others::MayRead)?,
        ))
    }

    pub fn from_text(path: &Path, text: &str) -> Self {
        // The parser keeps CRLF in a string of several lines, which would then reach a program or a pattern.
        Self {
            path: path.to_owned(),
            text: text.replace("\r\n", "\n").into(),
            digest: Digest::of_bytes(text.as_bytes()),
        }
    }

    /// Names this version of the file in the ledger.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, ConfigError> {
        toml::from_str(&self.text).map_err(|error| {
            let span = error.span().unwrap_or_default();
            let line = self
                .text
                .lines()
                .nth(self.line(&span) - 1)
                .unwrap_or_default();
            let cause = toml_hints::explain(error.message(), line);
            self.error(span, cause.as_deref().unwrap_or(error.message()))
        })
    }

    pub fn line(&self, span: &Range<usize>) -> usize {
        self.before(span).matches('\n').count() + 1
    }

    /// Names the line and its key. The line itself is not repeated, since its value may be a secret.
    pub fn error(&self, span: Range<usize>, cause: impl AsRef<str>) -> ConfigError {
        let start_of_line = self.before(&span).rsplit('\n').next().unwrap_or_default();
        // A line that starts with a quote may continue a list, in which case its `=` is part of a value.
        let key = start_of_line
            .split_once('=')
            .filter(|(key, _)| !key.trim_start().starts_with(['"', '\'', '[']));
        let key = key
            .map(|(key, _)| format!("`{}`: ", key.trim()))
            .unwrap_or_default();
        ConfigError::Invalid {
            path: self.path.clone(),
            line: self.line(&span),
            cause: key + cause.as_ref(),
        }
    }

    fn before(&self, span: &Range<usize>) -> &str {
        self.text.get(..span.start).unwrap_or(&self.text)
    }
}
