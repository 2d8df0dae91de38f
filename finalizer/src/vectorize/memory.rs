//! What loads and stores share: the forms of an address, and its translation.

use nyuzi_isa::LINE_BYTES;

use crate::ir::{Access, Type, Val};
use crate::target::{look_up, window};

/// A value across the wavefront.
#[derive(Clone, Copy)]
pub(crate) enum Lanes<'b> {
    /// Lane 0's value, and what each further lane adds.
    Strided(Val<'b>, u32),
    Varying(Val<'b>),
}

impl<'b> Lanes<'b> {
    /// The value of every lane. It is a scalar if they are all the same.
    pub(crate) fn all(self) -> Val<'b> {
        match self {
            Self::Strided(value, 0) | Self::Varying(value) => value,
            Self::Strided(first, stride) => first + first.builder().lane_id() * stride,
        }
    }

    pub(crate) fn form(self, in_lane_0: bool) -> Val<'b> {
        match self {
            Self::Strided(first, _) if in_lane_0 => first,
            _ => self.all(),
        }
    }

    pub(crate) fn in_lane(self, lane: Val<'b>) -> Val<'b> {
        match self {
            Self::Strided(value, 0) => value,
            Self::Strided(first, stride) => first + lane * stride,
            Self::Varying(value) => value.read_lane(lane),
        }
    }

    /// Applies a function that need not keep a stride.
    pub(crate) fn map(self, function: impl FnOnce(Val<'b>) -> Val<'b>) -> Self {
        match self {
            Self::Strided(value, 0) => Self::Strided(function(value), 0),
            _ => Self::Varying(function(self.all())),
        }
    }

    /// Whether lane 0's address, `first`, is not at the start of a line.
    pub(crate) fn is_off_line(first: Val<'b>, access: Access) -> Val<'b> {
        match u32::from(access.align) {
            LINE_BYTES => first.builder().truth(false),
            _ => (first & (LINE_BYTES - 1)).ne(0),
        }
    }

    /// Whether an active lane's address is no multiple of the size of the access.
    pub(crate) fn is_misaligned(self, access: Access, mask: Val<'b>) -> Val<'b> {
        let low_bits = u32::from(access.bytes - 1);
        match self {
            _ if access.align >= access.bytes => mask.builder().truth(false),
            Self::Strided(first, stride) if stride & low_bits == 0 => (first & low_bits).ne(0),
            _ => ((self.all() & low_bits).ne(0) & mask).any(),
        }
    }
}

pub(crate) fn first_lane(mask: Val<'_>) -> Val<'_> {
    mask.ballot().trailing_zeros()
}

pub(crate) fn last_lane(mask: Val<'_>) -> Val<'_> {
    mask.ballot().leading_zeros() ^ 31
}

/// The device address of each lane's host address. One lookup serves all lanes in the same window.
pub(crate) fn translate<'b>(low: Lanes<'b>, high: Lanes<'b>, mask: Val<'b>) -> Val<'b> {
    let b = mask.builder();
    if let (Lanes::Strided(low, 0), Lanes::Strided(high, 0)) = (low, high) {
        return look_up(low, high, mask);
    }
    let remaining = b.var_of(mask);
    let result = b.var_of(b.undefined(Type::Word));
    b.repeat(|| {
        let lanes = b.get(remaining);
        let [its_low, its_high] = [low, high].map(|half| half.in_lane(first_lane(lanes)));
        let device = low.all() + (look_up(its_low, its_high, lanes) - its_low);
        let (start, bytes) = window(b);
        let served = lanes & high.all().eq(its_high) & (device - start).lt(bytes);
        b.set(result, lanes.select(device, b.get(result)));
        b.set(remaining, lanes ^ served);
        b.get(remaining).any()
    });
    b.get(result)
}
