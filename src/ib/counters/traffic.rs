//! The four kinds of traffic counter, which most formats treat together.

#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    BytesIn,
    BytesOut,
    PacketsIn,
    PacketsOut,
}

/// One value for each flow.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Traffic<T> {
    pub bytes_in: T,
    pub bytes_out: T,
    pub packets_in: T,
    pub packets_out: T,
}

impl Flow {
    pub const ALL: [Self; 4] = [Self::BytesIn, Self::BytesOut, Self::PacketsIn, Self::PacketsOut];
}

impl<T: Copy> Traffic<T> {
    pub fn from_fn(value: impl FnMut(Flow) -> T) -> Self {
        let [bytes_in, bytes_out, packets_in, packets_out] = Flow::ALL.map(value);
        Self { bytes_in, bytes_out, packets_in, packets_out }
    }

    pub fn get(&self, flow: Flow) -> T {
        match flow {
            Flow::BytesIn => self.bytes_in,
            Flow::BytesOut => self.bytes_out,
            Flow::PacketsIn => self.packets_in,
            Flow::PacketsOut => self.packets_out,
        }
    }

    pub fn get_mut(&mut self, flow: Flow) -> &mut T {
        match flow {
            Flow::BytesIn => &mut self.bytes_in,
            Flow::BytesOut => &mut self.bytes_out,
            Flow::PacketsIn => &mut self.packets_in,
            Flow::PacketsOut => &mut self.packets_out,
        }
    }
}
