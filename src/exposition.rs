//! Writes Prometheus's text format 0.0.4. It knows no metric.

use crate::text::{Fixed, Out, characters, is_plain, put};

/// A `--label`, added to every series.
pub struct Label {
    pub name: String,
    pub value: String,
}

#[derive(Clone, Copy)]
pub enum Type {
    Counter,
    Gauge,
}

/// Hands out one family at a time, so that each is contiguous.
pub struct Page<'p, 'o> {
    out: &'p mut Out<'o>,
    prefix: &'p str,
    labels: &'p [Label],
}

/// Its HELP and TYPE come with the first sample: a family without samples leaves no trace.
pub struct Family<'f, 'o> {
    page: Page<'f, 'o>,
    name: &'f str,
    heading: Option<(Type, &'f str)>,
}

impl<'p, 'o> Page<'p, 'o> {
    /// Every name starts with `prefix`, which ends in its underscore.
    pub fn new(out: &'p mut Out<'o>, prefix: &'p str, labels: &'p [Label]) -> Self {
        Self { out, prefix, labels }
    }

    pub fn family<'f>(&'f mut self, kind: Type, name: &'f str, help: &'f str) -> Family<'f, 'o> {
        let page = Page::new(self.out, self.prefix, self.labels);
        Family { page, name, heading: Some((kind, help)) }
    }

    /// A gauge with one series, or none where the value is unknown.
    pub fn gauge(&mut self, name: &str, help: &str, value: Option<u64>) {
        if let Some(value) = value {
            self.family(Type::Gauge, name, help).sample(&[], Fixed::whole(value));
        }
    }
}

impl Family<'_, '_> {
    pub fn sample(&mut self, labels: &[(&str, &[u8])], value: Fixed) {
        let Page { out, prefix, labels: common } = &mut self.page;
        if let Some((kind, help)) = self.heading.take() {
            let kind = match kind {
                Type::Counter => "counter",
                Type::Gauge => "gauge",
            };
            put!(out, "# HELP {}{} {}\n", *prefix, self.name, help);
            put!(out, "# TYPE {}{} {}\n", *prefix, self.name, kind);
        }
        out.text(prefix);
        out.text(self.name);
        let mut separator = "{";
        for (name, value) in labels {
            write_label(out, &mut separator, name, value);
        }
        for Label { name, value } in *common {
            // A `--label` may be older than this family, and so have the name of one of its own.
            if labels.iter().all(|(own, _)| own != name) {
                write_label(out, &mut separator, name, value.as_bytes());
            }
        }
        out.text(if labels.is_empty() && common.is_empty() { " " } else { "\"} " });
        out.bytes(value.format(&mut [0; 41]));
        out.text("\n");
    }

    /// A whole number, or no sample where the value is unknown.
    pub fn sample_if_known(&mut self, labels: &[(&str, &[u8])], value: Option<u64>) {
        if let Some(value) = value {
            self.sample(labels, Fixed::whole(value));
        }
    }

    /// A sample whose labels say everything.
    pub fn info(&mut self, labels: &[(&str, &[u8])]) {
        self.sample(labels, Fixed::whole(1_u8));
    }
}

/// The closing quote is left to the next separator.
fn write_label(out: &mut Out, separator: &mut &str, name: &str, value: &[u8]) {
    out.text(std::mem::replace(separator, "\","));
    out.text(name);
    out.text("=\"");
    if is_plain(value) {
        return out.bytes(value);
    }
    for character in characters(value) {
        match character {
            '\n' => out.text("\\n"),
            '"' => out.text("\\\""),
            '\\' => out.text("\\\\"),
            _ => out.character(character),
        }
    }
}

/// Whether every version of Prometheus takes this for a label or a metric's name.
pub fn is_valid_name(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && name.bytes().next().is_some_and(|first| !first.is_ascii_digit())
        && !name.starts_with("__")
}
