//! Random damage to a sound sample.

use fastrand::Rng;
use hpc_textfile::fuzzing::scan;

use crate::invariant::check;

/// The sample must be accepted, even a byte at a time. Damaged, it gives a valid page or none.
pub fn survives(target: &str, sample: &[u8]) {
    assert!(check(target, sample).is_some(), "{target}");
    assert_eq!(scan(target, sample, &|| 1), scan(target, sample, &|| usize::MAX), "{target}");
    let mut random = Rng::with_seed(4);
    for _ in 0..250 {
        check(target, &mutated(&mut random, sample));
    }
}

fn mutated(random: &mut Rng, sample: &[u8]) -> Vec<u8> {
    const TELLING: &[u8] = b"\n\r \t\"\\:,=+-.0e9()[]{}@#u\x00\xff";
    let mut bytes = sample.to_vec();
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..=bytes.len());
        let end = (at + random.usize(..60)).min(bytes.len());
        match random.u8(..10) {
            0 => bytes.truncate(at),
            1 => drop(bytes.drain(at..end)),
            2 => drop(bytes.splice(at..at, bytes[at..end].to_vec())),
            3 => drop(bytes.splice(at..at, *b"18446744073709551615")),
            4..7 => drop(bytes.splice(at..end.min(at + 1), random.choice(TELLING.to_vec()))),
            _ => bytes.insert(at, TELLING[random.usize(..TELLING.len())]),
        }
    }
    bytes
}
