//! Where a built value is read from, without a lock.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use arc_swap::ArcSwapOption;

pub(super) struct Slot<T> {
    current: ArcSwapOption<T>,
    /// Most values are built once. Upgrading this takes one atomic write, and a load takes three.
    first: OnceLock<Weak<T>>,
    first_is_current: AtomicBool,
}

impl<T> Slot<T> {
    pub(super) fn empty() -> Self {
        Self {
            current: ArcSwapOption::empty(),
            first: OnceLock::new(),
            first_is_current: AtomicBool::new(false),
        }
    }

    #[inline]
    pub(super) fn get(&self) -> Option<Arc<T>> {
        if self.first_is_current.load(Ordering::Acquire)
            && let Some(value) = self.first.get().and_then(Weak::upgrade)
        {
            return Some(value);
        }
        self.current.load_full()
    }

    /// Writers must take turns.
    pub(super) fn set(&self, value: Option<Arc<T>>) {
        let keep_if_first = |value| self.first.set(Arc::downgrade(value)).is_ok();
        let is_first = value.as_ref().is_some_and(keep_if_first);
        self.first_is_current.store(false, Ordering::Release);
        self.current.store(value);
        self.first_is_current.store(is_first, Ordering::Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_first_value_that_someone_still_holds_is_not_handed_out_again() {
        let (slot, first) = (Slot::empty(), Arc::new(1));
        slot.set(Some(first.clone()));
        assert_eq!(slot.get(), Some(first.clone()));
        slot.set(None);
        assert_eq!(slot.get(), None);
        slot.set(Some(Arc::new(2)));
        assert_eq!(slot.get().as_deref(), Some(&2));
        assert_eq!(Arc::into_inner(first), Some(1));
    }
}
