//! Writes the Prometheus text exposition format, version 0.0.4. The callers define the metrics.

use crate::text::{Fixed, Out, put, write_escaped};

const BETWEEN_LABELS: &str = "\",";

/// A `--label`, added to every series.
pub struct Label {
    pub name: &'static str,
    pub value: &'static str,
}

/// Labels that are already escaped and joined.
#[derive(Clone, Default)]
pub struct LabelText(Vec<u8>);

#[derive(Clone, Copy)]
pub enum Type {
    Counter,
    Gauge,
}

/// The output of one collection.
/// It lends out one family at a time, so that a family's samples stay together.
pub struct Page<'p, 'o> {
    out: &'p mut Out<'o>,
    prefix: &'p str,
    labels: &'p [Label],
}

/// A metric family. HELP and TYPE are written with the first sample, so an empty family writes nothing.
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

    /// Writes a gauge without labels of its own, or nothing if the value is unknown.
    pub fn gauge(&mut self, name: &str, help: &str, value: Option<u64>) {
        if let Some(value) = value {
            self.family(Type::Gauge, name, help).sample(&[], Fixed::whole(value));
        }
    }
}

impl Family<'_, '_> {
    pub fn sample(&mut self, labels: &[(&str, &[u8])], value: Fixed) {
        self.sample_text(labels, &value.digits());
    }

    /// The same, for a number that no `Fixed` can hold, such as `-3` or `2e-9`.
    pub fn sample_text(&mut self, labels: &[(&str, &[u8])], value: &[u8]) {
        self.begin_sample();
        let Page { out, labels: common, .. } = &mut self.page;
        let mut separator = "{";
        for (name, value) in labels {
            write_label(&mut |bytes| out.bytes(bytes), &mut separator, name, value);
        }
        // A `--label` may have the name of one of this family's labels. The family's label then wins.
        let others =
            &mut common.iter().filter(|label| labels.iter().all(|(own, _)| *own != label.name));
        end_sample(out, separator, others, value);
    }

    /// The same as `sample`, and cheaper where many families have the same labels.
    pub fn sample_with(&mut self, labels: &LabelText, value: Fixed) {
        self.begin_sample();
        self.page.out.bytes(&labels.0);
        end_sample(self.page.out, BETWEEN_LABELS, &mut self.page.labels.iter(), &value.digits());
    }

    fn begin_sample(&mut self) {
        let Page { out, prefix, .. } = &mut self.page;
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
    }

    /// Writes an integer sample, or nothing if the value is unknown.
    pub fn sample_if_known(&mut self, labels: &[(&str, &[u8])], value: Option<u64>) {
        if let Some(value) = value {
            self.sample(labels, Fixed::whole(value));
        }
    }

    /// Writes a sample of an info metric: the value is 1, and the labels carry the information.
    pub fn info(&mut self, labels: &[(&str, &[u8])]) {
        self.sample(labels, Fixed::whole(1_u8));
    }
}

impl LabelText {
    /// Replaces the labels, reusing the buffer.
    /// `labels` must not be empty, or share a name with a `--label`.
    pub fn set(&mut self, labels: &[(&str, &[u8])]) {
        self.0.clear();
        let mut separator = "{";
        for (name, value) in labels {
            write_label(&mut |bytes| self.0.extend_from_slice(bytes), &mut separator, name, value);
        }
    }
}

fn end_sample(
    out: &mut Out,
    mut separator: &str,
    labels: &mut dyn Iterator<Item = &Label>,
    value: &[u8],
) {
    for Label { name, value } in labels {
        write_label(&mut |bytes| out.bytes(bytes), &mut separator, name, value.as_bytes());
    }
    out.text(if separator == BETWEEN_LABELS { "\"} " } else { " " });
    out.bytes(value);
    out.text("\n");
}

/// Writes a label without its closing quote, which is the first character of the next separator.
fn write_label(write: &mut dyn FnMut(&[u8]), separator: &mut &str, name: &str, value: &[u8]) {
    write(std::mem::replace(separator, BETWEEN_LABELS).as_bytes());
    write(name.as_bytes());
    write(b"=\"");
    write_escaped(value, write);
}

/// Whether every version of Prometheus accepts `name` as the name of a label or a metric.
pub fn is_valid_name(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && name.bytes().next().is_some_and(|first| !first.is_ascii_digit())
        && !name.starts_with("__")
}
