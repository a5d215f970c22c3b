//! Sends MADs through a port's `/dev/infiniband/umadN`, one request at a time.
//!
//! The device is reopened for each reading, which is cheap for the driver. That way no reply can arrive in a
//! later cycle, and `ib_umad` can be unloaded while this process keeps running.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::io::{self, Errno};

use super::fault::Fault;
use super::packet::{self, Data, Envelope, PACKET, Request, Target, Transport};
use crate::os::deadline::Deadline;
use crate::os::umad::register_agent;

/// The InfiniBand tools wait this long in total, over three tries.
const LONGEST_WAIT: Duration = Duration::from_secs(3);
/// With less time than this, a reply that is on its way would be mistaken for a timeout.
const SHORTEST_WAIT: Duration = Duration::from_millis(50);
/// If a peer does not answer, we may not ask it again for an hour. So wait at least as long as OpenSM.
const SHORTEST_SINGLE_WAIT: Duration = Duration::from_millis(200);

pub struct Umad {
    device: OwnedFd,
    /// The ID of the umad agent for QP0 and for QP1. Each is registered on first use.
    agents: [Option<u32>; 2],
    envelope: Envelope,
    timeout: QueryTimeout,
    packet: [u8; PACKET],
}

#[derive(Clone, Copy)]
pub struct QueryTimeout {
    pub deadline: Deadline,
    /// Each query may use `1 / shares` of the remaining time. With two or more shares, some time is always
    /// left, however many queries time out.
    pub shares: usize,
    /// How many times the kernel resends a request within that time.
    pub retries: u32,
}

impl Umad {
    pub fn new(device: OwnedFd, own_port: u8, pkey_index: u16, timeout: QueryTimeout) -> Self {
        let envelope =
            Envelope { own_port, pkey_index, retries: timeout.retries, ..Envelope::default() };
        Self { device, agents: [None; 2], envelope, timeout, packet: [0; PACKET] }
    }

    fn send(&mut self, request: Request, wait: Duration) -> Result<(), Fault> {
        let queue_pair = request.target.queue_pair();
        self.envelope.agent = match &mut self.agents[usize::from(queue_pair)] {
            Some(agent) => *agent,
            none => *none.insert(register(self.device.as_fd(), queue_pair)?),
        };
        self.envelope.id += 1;
        self.envelope.timeout_ms = wait.as_millis() as u32 / (1 + self.envelope.retries);
        request.encode(&self.envelope, &mut self.packet);
        match io::write(&self.device, &self.packet) {
            Ok(_) => Ok(()),
            // The driver handles a query to our own HCA inside `write`. EINVAL means that it has no reply.
            Err(Errno::INVAL) if request.target == Target::OwnNode => Err(Fault::Silent),
            // The kernel's rdma_check_ah_attr refuses an address without a GRH on such a port.
            Err(Errno::INVAL) => Err(Fault::NeedsGrh),
            Err(errno) => Err(Fault::Io(errno)),
        }
    }

    /// Returns the length of the reply to the last request. Replies to earlier ones are dropped.
    fn receive(&mut self, deadline: Deadline) -> Result<usize, Fault> {
        loop {
            // The kernel has a timeout too, but it never reports a send that fails in the HCA.
            deadline.readable(self.device.as_fd()).map_err(|_| Fault::Silent)?;
            match io::read(&self.device, &mut self.packet) {
                Ok(length) if packet::has_id(&self.packet[..length], self.envelope.id) => {
                    return Ok(length);
                }
                Ok(_) | Err(Errno::AGAIN | Errno::INTR) => {}
                Err(errno) => return Err(Fault::Io(errno)),
            }
        }
    }
}

impl Transport for Umad {
    fn get(&mut self, request: Request) -> Result<Data<'_>, Fault> {
        let deadline = self.timeout.deadline.share(self.timeout.shares).within(LONGEST_WAIT);
        let wait = deadline.remaining();
        let shortest = if self.timeout.retries == 0 { SHORTEST_SINGLE_WAIT } else { SHORTEST_WAIT };
        if wait < shortest {
            return Err(Fault::NoTime);
        }
        self.send(request, wait)?;
        let length = self.receive(deadline)?;
        request.decode(&self.packet[..length])
    }

    fn set_retries(&mut self, retries: u32) {
        self.envelope.retries = retries;
    }
}

fn register(device: BorrowedFd, queue_pair: u8) -> Result<u32, Fault> {
    register_agent(device, queue_pair).map_err(|errno| match errno {
        Errno::PROTONOSUPPORT => Fault::NoQueuePair,
        _ => Fault::Io(errno),
    })
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixDatagram;

    use super::super::captures;
    use super::super::packet::Attribute;
    use super::*;

    const REQUEST: Request =
        Request { target: Target::Lid(1), attribute: Attribute::PortCounters, port: 2 };

    /// Runs a query against a socket that mocks the umad device and already holds these packets.
    fn first_symbol_errors(packets: &[&[u8]]) -> Result<u64, Fault> {
        let (ours, kernel) = UnixDatagram::pair().unwrap();
        for packet in packets {
            kernel.send(packet).unwrap();
        }
        let deadline = Deadline::after(Duration::from_secs(60));
        let mut umad =
            Umad::new(ours.into(), 1, 0, QueryTimeout { deadline, shares: 2, retries: 0 });
        umad.agents = [Some(0); 2];
        umad.get(REQUEST).map(|data| data.number(4, 16))
    }

    fn reply(id: u32, symbol_errors: u16) -> [u8; PACKET] {
        let mut reply = captures::last("peer-counters").reply;
        reply[76..80].copy_from_slice(&id.to_be_bytes());
        reply[132..134].copy_from_slice(&symbol_errors.to_be_bytes());
        reply
    }

    #[test]
    fn a_reply_to_another_request_is_passed_over() {
        assert_eq!(first_symbol_errors(&[&reply(0, 5), &[1, 2], &reply(1, 7)]), Ok(7));
    }

    #[test]
    fn a_short_reply_is_not_filled_up_with_what_the_buffer_held() {
        assert_eq!(first_symbol_errors(&[&reply(0, 5), &reply(1, 7)[..132]]), Err(Fault::Garbled));
    }
}
