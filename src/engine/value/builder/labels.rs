//! The labels of an enum that the backend has converted so far, so that workers can convert them from then on.

use std::sync::{PoisonError, RwLock};

use hashbrown::HashMap;

#[derive(Debug, Default)]
pub struct Labels(RwLock<HashMap<Box<[u8]>, i64>>);

impl Labels {
    pub fn learn(&self, label: &[u8], datum: i64) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).entry_ref(label).or_insert(datum);
    }

    /// Lends `work` the look-up of a label's datum.
    pub(super) fn with_known<T>(&self, work: impl FnOnce(&dyn Fn(&[u8]) -> Option<i64>) -> T) -> T {
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner);
        work(&|label| known.get(label).copied())
    }
}
