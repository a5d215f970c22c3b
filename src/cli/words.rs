//! Pairs each flag with its value, so that the settings and the command line can be merged before argh
//! parses them. argh itself knows neither `--flag=value` nor a later flag that replaces an earlier one.

use argh::EarlyExit;

use super::flags::{Flags, Group};
use super::values::keep;
use crate::error::{Error, Result, error};
use crate::text::Lossy;

#[derive(Clone, Default)]
pub struct Words {
    flags: Vec<Given>,
    /// The argument that is no flag, if the command takes one.
    pub operand: Option<&'static str>,
}

#[derive(Clone, Copy)]
struct Given {
    flag: &'static str,
    value: Option<&'static str>,
}

pub fn asks_for_help(word: &[u8]) -> bool {
    matches!(word, b"-h" | b"--help" | b"help")
}

impl Words {
    /// Returns `None` if the arguments ask for help.
    pub fn split(arguments: &[&[u8]], groups: &[&Group]) -> Result<Option<Self>> {
        let mut rest = arguments.strip_suffix(&[b"--".as_slice()]).unwrap_or(arguments).iter();
        let mut words = Self::default();
        while let Some(word) = rest.next() {
            if asks_for_help(word) {
                return Ok(None);
            }
            let word = text(word)?;
            if (word == "-" || !word.starts_with('-'))
                && words.operand.is_none()
                && groups.iter().any(|group| group.operand.is_some())
            {
                words.operand = Some(word);
                continue;
            }
            let (flag, attached) = match word.split_once('=') {
                Some((flag, value)) => (flag, Some(value)),
                None => (word, None),
            };
            let known = groups.iter().find_map(|group| group.find(flag));
            let value = match (known.ok_or_else(|| unrecognized(flag))?.value_name, attached) {
                (None, Some(_)) => return Err(error!("{} takes no value", flag)),
                (Some(_), None) => Some(text(rest.next().ok_or_else(|| {
                    error!("No value provided for option '{}'; see --help", flag)
                })?)?),
                _ => attached,
            };
            words.flags.push(Given { flag, value });
        }
        Ok(Some(words))
    }

    /// Where both have the same flag, `upper` wins.
    pub fn overlaid(mut self, upper: &Self) -> Self {
        self.flags.retain(|lower| upper.flags.iter().all(|given| given.flag != lower.flag));
        self.flags.extend(&upper.flags);
        self
    }

    pub fn without(mut self, group: &Group) -> Self {
        self.flags.retain(|given| group.find(given.flag).is_none());
        self
    }

    #[cfg(feature = "full")]
    pub fn without_flags(mut self, flags: &[&str]) -> Self {
        self.flags.retain(|given| !flags.contains(&given.flag));
        self
    }

    pub fn parse<T: Flags>(&self) -> Result<T> {
        T::from_args(&[""], &self.of(T::GROUP)).map_err(refusal)
    }

    fn of(&self, group: &Group) -> Vec<&'static str> {
        let own = self.flags.iter().filter(|given| group.find(given.flag).is_some());
        own.flat_map(|given| [given.flag].into_iter().chain(given.value)).collect()
    }
}

fn text(word: &[u8]) -> Result<&'static str> {
    str::from_utf8(word).map(keep).map_err(|_| error!("the argument {} is not UTF-8", Lossy(word)))
}

pub fn unrecognized(word: &str) -> Error {
    let error = error!("Unrecognized argument: {}; see --help", word);
    if cfg!(feature = "full") { error } else { error.remedy("some flags are not built in") }
}

fn refusal(EarlyExit { output, .. }: EarlyExit) -> Error {
    let text = output.trim_ascii_end();
    Error::new(text.strip_suffix('.').unwrap_or(text)).remedy("see --help")
}
