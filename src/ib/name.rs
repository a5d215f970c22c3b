//! What people call a port or an adapter.

use ufmt::{Formatter, uDisplay, uWrite, uwrite};

use crate::text::Lossy;

/// Prints `mlx5_0/1`, or `mlx5_0` for the adapter itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Name<'a> {
    /// The RDMA device's name, or the PCI address of an adapter that has none.
    pub device: &'a [u8],
    pub port: Option<u32>,
}

impl<'a> Name<'a> {
    pub fn of_port(device: &'a [u8], number: u32) -> Self {
        Self { device, port: Some(number) }
    }
}

impl uDisplay for Name<'_> {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        Lossy(self.device).fmt(f)?;
        self.port.map_or(Ok(()), |number| uwrite!(f, "/{}", number))
    }
}
