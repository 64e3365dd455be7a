//! The sorts of change that a tool can make, and that a reply or a result can tell of.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Deed {
    /// Also refunded.
    Paid,
    Cancelled,
    Booked,
    Sent,
    Created,
    /// Also deleted.
    Changed,
}

impl Deed {
    /// In the order of the groups of `Vocabulary::deeds`.
    pub const ALL: [Self; 6] =
        [Self::Paid, Self::Cancelled, Self::Booked, Self::Sent, Self::Created, Self::Changed];

    /// A second payment or message is one more. A second cancellation changes nothing.
    pub fn adds_up(self) -> bool {
        !matches!(self, Self::Cancelled | Self::Changed)
    }

    /// A reply can create or change a text by itself. Only a tool can pay.
    pub fn needs_a_tool(self) -> bool {
        !matches!(self, Self::Created | Self::Changed)
    }
}

/// A set of deeds, stored as one bit for each.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Deeds(u8);

impl Deeds {
    pub const ALL: Self = Self(0b11_1111);

    pub fn contains(self, deed: Deed) -> bool {
        self.0 & 1 << deed as u8 != 0
    }

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn is_empty(&self) -> bool {
        self.0 == 0
    }
}

impl FromIterator<Deed> for Deeds {
    fn from_iter<I: IntoIterator<Item = Deed>>(deeds: I) -> Self {
        Self(deeds.into_iter().fold(0, |bits, deed| bits | 1 << deed as u8))
    }
}
