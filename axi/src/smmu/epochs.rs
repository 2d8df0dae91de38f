//! Puts off the freeing of what an open view may still reach.

use std::collections::VecDeque;

/// Epoch-based reclamation. Each retirement begins an epoch, and a view notes the one it opens in.
pub(super) struct Epochs<T> {
    present: u64,
    /// The epoch in which each living view was opened.
    views: Vec<u64>,
    /// Each with the last epoch that could see it.
    retired: VecDeque<(u64, T)>,
}

impl<T> Epochs<T> {
    pub(super) fn new() -> Self {
        Self {
            present: 0,
            views: Vec::new(),
            retired: VecDeque::new(),
        }
    }

    pub(super) fn open_view(&mut self) -> u64 {
        self.views.push(self.present);
        self.present
    }

    pub(super) fn close_view(&mut self, epoch: u64) {
        if let Some(index) = self.views.iter().position(|&view| view == epoch) {
            self.views.swap_remove(index);
        }
    }

    pub(super) fn retire(&mut self, garbage: T) {
        self.retired.push_back((self.present, garbage));
        self.present += 1;
    }

    /// The next of the retired things that no view can reach any more.
    pub(super) fn pop_unreachable(&mut self) -> Option<T> {
        let is_unreachable = |epoch: u64| self.views.iter().all(|&view| epoch < view);
        let (_, garbage) = self
            .retired
            .pop_front_if(|(epoch, _)| is_unreachable(*epoch))?;
        Some(garbage)
    }
}
