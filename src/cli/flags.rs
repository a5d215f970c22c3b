//! Declares flags. One line gives a flag its field, its parsing by argh and its line in `--help`.
//!
//! argh cannot share fields between structs. So flags come in groups, and a command's arguments are a struct
//! of groups.

use argh::FromArgs;

pub struct Group {
    /// In `--help`, a group with an empty title continues the previous group.
    pub title: &'static str,
    /// The placeholder of the command's one argument that is no flag, if it has one.
    pub operand: Option<&'static str>,
    pub flags: &'static [Flag],
}

pub struct Flag {
    /// The name of the struct field, such as `dry_run` for `--dry-run`.
    pub field: &'static str,
    /// The placeholder in the help, such as `FILE`. A switch has none.
    pub value_name: Option<&'static str>,
    pub help: &'static str,
}

pub trait Flags: FromArgs {
    const GROUP: &'static Group;
}

/// Declares a group of flags. Each line has the field, argh's kind (`switch` or `option`), the name
/// of the value if there is one, and the help.
macro_rules! flags {
    ($name:ident $title:literal $($operand:literal)? { $($field:ident: $type:ident $(<$inner:ident>)? = $kind:ident $($value:literal)?, $help:literal;)* }) => {
        #[derive(argh::FromArgs)]
        pub struct $name {
            $(#[argh($kind)] pub $field: $type $(<$inner>)?,)*
        }

        impl $crate::cli::flags::Flags for $name {
            const GROUP: &'static $crate::cli::flags::Group = &$crate::cli::flags::Group {
                title: $title,
                operand: [$($operand)?].first().copied(),
                flags: &[$($crate::cli::flags::Flag {
                    field: stringify!($field),
                    value_name: [$($value)?].first().copied(),
                    help: $help,
                },)*],
            };
        }
    };
}

/// Declares a command's arguments. `--help` shows the groups in this order.
macro_rules! arguments {
    ($name:ident { $($(#[$gate:meta])? $field:ident: $group:ident),* $(,)? }) => {
        pub struct $name {
            $($(#[$gate])? pub $field: $group,)*
        }

        impl $name {
            pub const GROUPS: &[&$crate::cli::flags::Group] =
                &[$($(#[$gate])? <$group as $crate::cli::flags::Flags>::GROUP,)*];

            pub fn parse(words: &$crate::cli::words::Words) -> $crate::error::Result<Self> {
                Ok(Self { $($(#[$gate])? $field: words.parse()?,)* })
            }
        }
    };
}
pub(super) use {arguments, flags};

impl Flag {
    /// The flag without its two dashes.
    pub fn name(&self) -> impl Iterator<Item = char> + use<> {
        self.field.chars().map(|letter| if letter == '_' { '-' } else { letter })
    }
}

impl Group {
    pub fn find(&self, word: &str) -> Option<&Flag> {
        let name = word.strip_prefix("--")?;
        self.flags.iter().find(|flag| flag.name().eq(name.chars()))
    }
}
