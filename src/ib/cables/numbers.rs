//! Bit error ratios and signed readings, which are kept and written exactly.

use ufmt::{Formatter, uDisplay, uWrite, uwrite};

use crate::scan::cursor::Cursor;
use crate::text::Fixed;

/// `coefficient` / 10^`exponent`. It is at most 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ratio {
    coefficient: u32,
    exponent: u8,
}

/// Degrees Celsius or dBm, in millionths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Level(i64);

impl Ratio {
    pub const fn new(coefficient: u32, exponent: u8) -> Self {
        Self { coefficient, exponent }
    }

    /// Parses `3E-9`, `2.4e-4` or `0.001`.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let mut cursor = Cursor::new(text);
        let mantissa = cursor.take_while(|byte| byte.is_ascii_digit() || byte == b'.');
        let decimals = mantissa.iter().rev().position(|&byte| byte == b'.').unwrap_or(0);
        let coefficient = Cursor::whole(mantissa, |digits| digits.fixed(decimals))?;
        let stated = if cursor.eat("E-") || cursor.eat("e-") { cursor.decimal()? } else { 0 };
        let exponent = u8::try_from(stated.checked_add(decimals as u64)?).ok()?;
        // The adapter writes 15E-255, the least that its register holds, where it has counted no error.
        let coefficient = if exponent == u8::MAX { 0 } else { coefficient.try_into().ok()? };
        let ratio = Self { coefficient, exponent };
        (cursor.rest().is_empty() && !ratio.exceeds(Self::new(1, 0))).then_some(ratio)
    }

    /// This share of `total`, rounded down.
    pub fn of(self, total: u128) -> u128 {
        let scaled = total.saturating_mul(self.coefficient.into());
        10_u128.checked_pow(self.exponent.into()).map_or(0, |divisor| scaled / divisor)
    }

    pub fn exceeds(self, other: Self) -> bool {
        // No link ever carries this many bits, and any coefficient times it still fits.
        const BITS: u128 = 10_u128.pow(28);
        self.of(BITS) > other.of(BITS)
    }
}

impl uDisplay for Ratio {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match self.coefficient {
            0 => f.write_str("0"),
            coefficient => uwrite!(f, "{}e-{}", coefficient, u32::from(self.exponent)),
        }
    }
}

impl Level {
    const DECIMALS: u8 = 6;
    /// The power that the tool shows for no light at all.
    pub const DARK: Self = Self(-40_000_000);

    pub fn parse(text: &[u8]) -> Option<Self> {
        Cursor::whole(text, |cursor| {
            let sign = if cursor.eat("-") { -1 } else { 1 };
            Some(Self(sign * i64::try_from(cursor.fixed(Self::DECIMALS.into())?).ok()?))
        })
    }
}

impl uDisplay for Level {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        let sign = if self.0 < 0 { "-" } else { "" };
        uwrite!(f, "{}{}", sign, Fixed::new(self.0.unsigned_abs(), Self::DECIMALS))
    }
}
