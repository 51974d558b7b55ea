//! The type of each particle of one frame, as the file spells it.

use super::text::same;
use crate::frame::pick;

/// Far more than there may be species. It bounds the work on a column that holds something else.
const MAX_SPELLINGS: usize = 64;

#[derive(Clone, Default)]
pub(super) struct Types {
    spellings: Vec<Vec<u8>>,
    /// A place in `spellings` for each particle; meaningless once they are full.
    places: Vec<u8>,
    /// The likely place of a text, by its hash. A search would stall on types that come in no order.
    guesses: [u8; 32],
}

impl Types {
    #[inline(always)]
    pub fn push(&mut self, text: &[u8]) {
        let byte = |byte: Option<&u8>| byte.map_or(0, |&byte| usize::from(byte));
        let hash = (byte(text.first()) + 2 * byte(text.last()) + 5 * text.len()) % self.guesses.len();
        if !self.spellings.get(usize::from(self.guesses[hash])).is_some_and(|known| same(known, text)) {
            self.guesses[hash] = self.place(text);
        }
        self.places.push(self.guesses[hash]);
    }

    /// Adds the type of a particle of another frame.
    pub fn push_from(&mut self, other: &Self, row: usize) {
        if other.spellings().is_none() {
            self.spellings.clone_from(&other.spellings);
        }
        self.push(&other.spellings[usize::from(other.places[row])]);
    }

    /// Those of these particles, in this order.
    pub fn of(&self, rows: &[usize]) -> Self {
        Self { spellings: self.spellings.clone(), places: pick(&self.places, 1, rows), guesses: self.guesses }
    }

    #[inline(never)]
    fn place(&mut self, text: &[u8]) -> u8 {
        if self.spellings.len() == MAX_SPELLINGS {
            return 0;
        }
        self.spellings.iter().position(|known| same(known, text)).unwrap_or_else(|| {
            self.spellings.push(text.to_vec());
            self.spellings.len() - 1
        }) as u8
    }

    /// `None` if there are too many to keep.
    pub fn spellings(&self) -> Option<&[Vec<u8>]> {
        (self.spellings.len() < MAX_SPELLINGS).then_some(&self.spellings)
    }

    pub fn places(&self) -> &[u8] {
        &self.places
    }

    /// Keeps these particles, in this order.
    pub fn select(&mut self, rows: &[usize]) {
        self.places = pick(&self.places, 1, rows);
    }
}
