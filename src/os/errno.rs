//! Turns errno values into error messages.

#![allow(unsafe_code)]

use std::ffi::CStr;

use rustix::io::Errno;
use ufmt::{Formatter, uDisplay, uWrite};

use crate::error::{Cause, Error, error};
use crate::text::Lossy;

/// Formats an errno value with `strerror_r`.
pub struct Strerror(pub Errno);

impl uDisplay for Strerror {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        let mut buffer = [0_u8; 96];
        // SAFETY: the length passed is the buffer's.
        unsafe {
            libc::strerror_r(self.0.raw_os_error(), buffer.as_mut_ptr().cast(), buffer.len())
        };
        Lossy(CStr::from_bytes_until_nul(&buffer).unwrap_or_default().to_bytes()).fmt(f)
    }
}

impl From<Errno> for Error {
    #[cold]
    fn from(errno: Errno) -> Self {
        error!("{}", Strerror(errno)).with_cause(Cause::System(errno))
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        of(error).into()
    }
}

/// The error of the libc call that just failed.
pub fn last() -> Errno {
    of(std::io::Error::last_os_error())
}

pub fn of(error: std::io::Error) -> Errno {
    Errno::from_io_error(&error).unwrap_or(Errno::IO)
}
