//! Groups of flags. Each flag is defined once. The definition produces its struct field and its
//! line in `--help`, and the man page is generated from the help.
//!
//! argh does not support groups, so each group is a separate struct that parses only its own flags.

use argh::{EarlyExit, FromArgs};

use super::values::keep;
use crate::error::{Error, Result, error};
use crate::scan::cursor::is_any;
use crate::text::Lossy;

/// Declares a group of flags. Each line has the field, argh's kind (`switch` or `option`), the name
/// of the value if there is one, and the help. In `--help`, a group with an empty title continues
/// the previous group.
macro_rules! flags {
    ($name:ident $title:literal { $($field:ident: $type:ident $(<$inner:ident>)? = $kind:ident $($value:literal)?, $help:literal;)* }) => {
        #[derive(argh::FromArgs)]
        pub struct $name {
            $(#[argh($kind)] pub $field: $type $(<$inner>)?,)*
        }

        impl $crate::cli::flags::Flags for $name {
            const GROUP: $crate::cli::flags::Group = $crate::cli::flags::Group(concat!(
                $title, $("\0", stringify!($field), $(" ", $value,)? "\t", $help,)*
            ));
        }
    };
}
pub(super) use flags;

pub trait Flags: FromArgs {
    const GROUP: Group;
}

/// A group's title and flags, packed into one string. A table of strings would add 4 KiB to the binary.
#[derive(Clone, Copy)]
pub struct Group(pub &'static str);

pub struct Definition {
    /// The name of the struct field, such as `dry_run` for `--dry-run`.
    pub field: &'static str,
    /// The placeholder in the help, such as `FILE`. Empty for a switch.
    pub value_name: &'static str,
    pub help: &'static str,
}

/// The flags that were given, each with its value if it takes one.
#[derive(Clone, Default)]
pub struct Given(Vec<(&'static str, Option<&'static str>)>);

impl Group {
    pub fn title(self) -> &'static str {
        before(self.0, b'\0').0
    }

    pub fn definitions(self) -> impl Iterator<Item = Definition> {
        let mut rest = before(self.0, b'\0').1;
        std::iter::from_fn(move || {
            let entry;
            (entry, rest) = before(rest, b'\0');
            let (usage, help) = before(entry, b'\t');
            let (field, value_name) = before(usage, b' ');
            (!entry.is_empty()).then_some(Definition { field, value_name, help })
        })
    }
}

/// Splits `text` at the first `mark`. If there is no `mark`, the second part is empty.
pub fn before(text: &str, mark: u8) -> (&str, &str) {
    let length = text.bytes().take_while(|&byte| byte != mark).count();
    (text.get(..length).unwrap_or_default(), text.get(length + 1..).unwrap_or_default())
}

fn find(groups: &[Group], flag: &str) -> Option<Definition> {
    let name = flag.strip_prefix("--")?;
    groups.iter().flat_map(|group| group.definitions()).find(|known| known.name().eq(name.bytes()))
}

impl Definition {
    /// The flag without its two dashes.
    pub fn name(&self) -> impl Iterator<Item = u8> + use<> {
        self.field.bytes().map(|byte| if byte == b'_' { b'-' } else { byte })
    }
}

pub fn asks_for_help(word: &[u8]) -> bool {
    is_any(word, &["-h", "--help", "help"])
}

impl Given {
    /// Splits arguments into flags and their values. Returns `None` if the arguments ask for help.
    pub fn of(words: &[&[u8]], groups: &[Group]) -> Result<Option<Self>> {
        let text = |word: &[u8]| match str::from_utf8(word) {
            Ok(text) => Ok(keep(text)),
            Err(_) => Err(error!("the argument {} is not UTF-8", Lossy(word))),
        };
        let (mut words, mut given) =
            (words.strip_suffix(&[b"--".as_slice()]).unwrap_or(words).iter(), Self::default());
        while let Some(word) = words.next() {
            if asks_for_help(word) {
                return Ok(None);
            }
            let word = text(word)?;
            let (flag, value) = before(word, b'=');
            let is_switch =
                find(groups, flag).ok_or_else(|| unrecognized(flag))?.value_name.is_empty();
            let value = match (is_switch, flag.len() < word.len()) {
                (true, true) => return Err(error!("{} takes no value", flag)),
                (true, false) => None,
                (false, true) => Some(value),
                (false, false) => Some(text(words.next().ok_or_else(|| {
                    error!("No value provided for option '{}'; see --help", flag)
                })?)?),
            };
            given.0.push((flag, value));
        }
        Ok(Some(given))
    }

    pub fn parse<T: Flags>(&self) -> Result<T> {
        T::from_args(&[""], &self.words_for(T::GROUP)).map_err(refusal)
    }

    fn words_for(&self, group: Group) -> Vec<&'static str> {
        let mut words = Vec::new();
        for &(flag, value) in self.0.iter().filter(|(flag, _)| find(&[group], flag).is_some()) {
            words.push(flag);
            value.into_iter().for_each(|value| words.push(value));
        }
        words
    }

    pub fn has(&self, flag: &str) -> bool {
        self.0.iter().any(|(given, _)| *given == flag)
    }

    pub fn without(mut self, flag: &str) -> Self {
        self.0.retain(|(given, _)| *given != flag);
        self
    }

    pub fn with(self, flag: &'static str, value: &'static str) -> Self {
        self.overlaid(&Self(vec![(flag, Some(value))]))
    }

    /// Merges two sets of flags. Where both have the same flag, `upper` wins.
    pub fn overlaid(self, upper: &Self) -> Self {
        let mut all = upper.0.iter().fold(self, |lower, (flag, _)| lower.without(flag));
        upper.0.iter().for_each(|&flag| all.0.push(flag));
        all
    }
}

pub fn unrecognized(word: &str) -> Error {
    let error = error!("Unrecognized argument: {}; see --help", word);
    if cfg!(feature = "full") { error } else { error.remedy("some flags are not built in") }
}

fn refusal(EarlyExit { output, .. }: EarlyExit) -> Error {
    let text = output.trim_ascii_end();
    Error::new(text.strip_suffix('.').unwrap_or(text)).remedy("see --help")
}
