//! Formats fixed-point numbers exactly. We use no floating point, so no value is rounded on output.

use std::ops::Deref;
use std::time::{Duration, SystemTime};

use ufmt::{Formatter, uDisplay, uWrite};

/// `units` / 10^`decimals`, shown without trailing zeros.
#[derive(Clone, Copy)]
pub struct Fixed {
    /// 128 bits, because a 64-bit counter of 4-byte words can overflow 64 bits when converted to bytes.
    units: u128,
    decimals: u8,
}

impl Fixed {
    pub fn new(units: impl Into<u128>, decimals: u8) -> Self {
        Self { units: units.into(), decimals }
    }

    pub fn whole(number: impl Into<u128>) -> Self {
        Self::new(number, 0)
    }

    pub fn thousandths(units: impl Into<u128>) -> Self {
        Self::new(units, 3)
    }

    /// The duration in seconds, truncated to `decimals` places, which must be at most 9.
    pub fn seconds(span: Duration, decimals: u8) -> Self {
        Self::new(span.as_nanos() / 10_u128.pow(9 - u32::from(decimals)), decimals)
    }

    pub fn digits(self) -> Digits {
        let mut rest = self.units;
        let mut digits = Digits::default();
        let Digits { buffer, start } = &mut digits;
        let mut decimals = usize::from(self.decimals);
        while decimals > 0 && rest.is_multiple_of(10) {
            rest /= 10;
            decimals -= 1;
        }
        for place in 0.. {
            if place == decimals && place > 0 {
                *start -= 1;
                buffer[*start] = b'.';
            }
            // Dividing 128 bits is a library call, and hardly ever needed.
            let tens = match u64::try_from(rest) {
                Ok(small) => u128::from(small / 10),
                Err(_) => rest / 10,
            };
            *start -= 1;
            buffer[*start] = b'0' + (rest as u8).wrapping_sub((tens as u8).wrapping_mul(10));
            rest = tens;
            if rest == 0 && place >= decimals {
                break;
            }
        }
        digits
    }
}

/// A number as text. The default is empty, which is the label value for an unknown number.
pub struct Digits {
    /// The text is at the end of the buffer. A 128-bit number has at most 39 digits.
    buffer: [u8; 41],
    start: usize,
}

impl Default for Digits {
    fn default() -> Self {
        Self { buffer: [0; 41], start: 41 }
    }
}

impl Deref for Digits {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.buffer[self.start..]
    }
}

pub fn decimal(number: impl Into<u128>) -> Digits {
    Fixed::whole(number).digits()
}

impl uDisplay for Fixed {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        f.write_str(str::from_utf8(&self.digits()).unwrap_or_default())
    }
}

pub type Hexadecimal = heapless::Vec<u8, 18>;

/// `0x` and the number, with leading zeros up to `min_digits`, which is at most 16.
pub fn hexadecimal(number: u64, min_digits: u32) -> Hexadecimal {
    let places = (0..min_digits.max(number.max(1).ilog2() / 4 + 1)).rev();
    let digits = places.map(|place| b"0123456789abcdef"[(number >> (4 * place) & 15) as usize]);
    b"0x".iter().copied().chain(digits).collect()
}

/// Converts to Unix time. A time before 1970 gives zero.
pub fn since_epoch(time: SystemTime) -> Duration {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::message;

    #[test]
    fn keeps_inner_zeros_and_drops_trailing_ones() {
        let cases = [(0, 3, "0"), (12, 3, "0.012"), (1500, 3, "1.5"), (10_000_000, 6, "10")];
        for (units, decimals, expected) in cases {
            assert_eq!(&*message!("{}", Fixed::new(units as u64, decimals)), expected);
        }
        assert_eq!(*message!("{}", Fixed::whole(u128::MAX)), u128::MAX.to_string());
    }
}
