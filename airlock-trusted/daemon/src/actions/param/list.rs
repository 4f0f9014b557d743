//! An action's parameters. Those of a server's tool are worked out only once something needs them.

use std::ops::Deref;
use std::slice;
use std::sync::LazyLock;

use super::Param;

type Build = Box<dyn FnOnce() -> Vec<Param> + Send>;

pub struct Params(LazyLock<Vec<Param>, Build>);

impl Params {
    pub fn on_first_use(build: impl FnOnce() -> Vec<Param> + Send + 'static) -> Self {
        Self(LazyLock::new(Box::new(build)))
    }
}

impl From<Vec<Param>> for Params {
    fn from(params: Vec<Param>) -> Self {
        Self::on_first_use(|| params)
    }
}

impl Deref for Params {
    type Target = [Param];

    fn deref(&self) -> &[Param] {
        &self.0
    }
}

impl<'a> IntoIterator for &'a Params {
    type Item = &'a Param;
    type IntoIter = slice::Iter<'a, Param>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}
