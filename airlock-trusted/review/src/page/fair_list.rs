//! Keeps a bounded list that the reviewers share, and in which none of them can crowd the others out.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub struct FairList<T> {
    limit: usize,
    /// Each item is with its reviewer's name, and the newest is first.
    items: Mutex<VecDeque<(String, T)>>,
}

impl<T: Clone> FairList<T> {
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            items: Mutex::default(),
        }
    }

    /// Adds an item. If that makes one too many, it removes and returns the oldest of the reviewer who has most.
    pub fn add(&self, reviewer: &str, item: T) -> Option<T> {
        let mut items = self.lock();
        items.push_front((reviewer.to_owned(), item));
        if items.len() <= self.limit {
            return None;
        }
        let names = || items.iter().map(|(name, _)| name);
        // Among equals this gives the last, which is the oldest.
        let (index, _) = names()
            .enumerate()
            .max_by_key(|(_, name)| names().filter(|other| other == name).count())?;
        items.remove(index).map(|(_, item)| item)
    }

    pub fn find(&self, is_wanted: impl Fn(&T) -> bool) -> Option<T> {
        let items = self.lock();
        let (_, item) = items.iter().find(|(_, item)| is_wanted(item))?;
        Some(item.clone())
    }

    pub fn retain(&self, keep: impl Fn(&T) -> bool) {
        self.lock().retain(|(_, item)| keep(item));
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<(String, T)>> {
        self.items.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
