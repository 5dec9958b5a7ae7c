//! The labels of an enum that the backend has converted so far, so that workers can convert them from then on.

use std::sync::{PoisonError, RwLock};

use hashbrown::HashMap;

use crate::text::Text;

#[derive(Debug, Default)]
pub struct Labels(RwLock<HashMap<Box<[u8]>, i64>>);

impl Labels {
    pub fn learn(&self, label: &[u8], datum: i64) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).entry_ref(label).or_insert(datum);
    }

    /// Calls `found` with each text's position, and its datum if that is known.
    pub fn look_up(&self, texts: &[Text], mut found: impl FnMut(usize, Option<i64>)) {
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner);
        texts.iter().enumerate().for_each(|(at, text)| found(at, known.get(text.bytes()).copied()));
    }
}
