//! The words that go with an event beside its values, and those that answer it.

/// Numbered rows with a word for each lane. What each means is up to the code with the probes.
#[derive(Debug)]
pub struct Rows {
    words: [[u32; 16]; Self::COUNT],
    /// A bit for each row that the code has written since the last event.
    given: u64,
}

impl Default for Rows {
    fn default() -> Self {
        Self {
            words: [[0; 16]; Self::COUNT],
            given: 0,
        }
    }
}

impl Rows {
    /// How many there are.
    pub const COUNT: usize = 48;

    /// A lane's word in a row, which is 0 unless the code has given that row.
    #[inline]
    pub fn get(&self, row: usize, lane: usize) -> u32 {
        if self.has(row) {
            self.words[row][lane]
        } else {
            0
        }
    }

    /// Whether the code has given a row with this event.
    #[inline]
    pub fn has(&self, row: usize) -> bool {
        self.given >> row & 1 != 0
    }

    /// Sets a word of the answer.
    pub fn answer(&mut self, row: usize, lane: usize, word: u32) {
        self.words[row][lane] = word;
    }

    /// For the controller: a word of the last answer.
    pub fn answered(&self, row: usize, lane: usize) -> Option<u32> {
        Some(self.words.get(row)?[lane])
    }

    /// For the controller: a row that the code is writing. It starts as zeros.
    #[inline]
    pub fn give(&mut self, row: usize) -> Option<&mut [u32; 16]> {
        let words = self.words.get_mut(row)?;
        if self.given >> row & 1 == 0 {
            self.given |= 1 << row;
            *words = [0; 16];
        }
        Some(words)
    }

    /// For the controller: the event is over.
    pub fn end_event(&mut self) {
        self.given = 0;
    }
}
