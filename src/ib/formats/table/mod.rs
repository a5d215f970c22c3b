//! The table for people to read, with one row per port.

mod cells;
mod layout;
mod row;
mod screen;
mod trend;

use std::convert::Infallible;

use self::cells::{Cell, Column};
use self::layout::Layout;
use self::row::{Row, Urgency};
use self::screen::{Colour, Screen};
use self::trend::Trend;
use super::{Format, View};
use crate::ib::config::Wanted;
use crate::ib::counters::{self, Set};
use crate::ib::peer::Peer;
use crate::ib::sample::Sample;
use crate::ib::verdict::{Assessment, Gap, Problem, Status, Subject};
use crate::os::terminal::{self, Abilities, Size};
use crate::text::{Lossy, Out, plural, put};

/// The width to use when the output is not a terminal.
const PAGE_WIDTH: usize = 160;

pub struct Table {
    /// The output is standard output, which may be a terminal.
    on_stdout: bool,
    resident: bool,
    abilities: Abilities,
    /// The size of the terminal in this cycle, if the output is one.
    size: Option<Size>,
    trend: Trend,
}

impl Format for Table {
    fn wanted(&self) -> Wanted {
        let counters = Set::traffic()
            .union(Set::errors())
            .union(Set::matching(|row| row.role == counters::Role::Wait));
        Wanted { counters, rates: true, ..Wanted::for_verdict() }
    }

    fn prepare(&mut self, sample: &Sample) {
        self.size = self.on_stdout.then(terminal::size).flatten();
        self.trend.advance(sample);
    }

    fn render(&self, view: &View, out: &mut Out) {
        let mut layers = view.sample.ports().filter_map(|(_, port)| port.link.layer);
        let layers_differ = layers.next().is_some_and(|first| layers.any(|layer| layer != first));
        let mut roles = self.rows(view).map(|row| row.role.name()).filter(|name| !name.is_empty());
        let roles_differ = roles.next().is_some_and(|first| roles.any(|role| role != first));
        let is_shown = |column: Column| match column {
            Column::Layer => layers_differ,
            Column::Role => roles_differ,
            Column::Rising => self.resident,
            Column::FarEnd => self.rows(view).any(|row| row.far_end.is_some()),
            _ => true,
        };
        let room = self.size.map_or(PAGE_WIDTH, |size| size.columns);
        let layout = Layout::new(is_shown, self.rows(view), room, self.abilities.utf8);
        let screen = &mut self.screen(out);
        if screen.redraws() && self.overflows(view, &layout) {
            self.draw_worst_first(view, &layout, screen);
        } else {
            self.draw(view, &layout, screen);
        }
        screen.end_frame();
    }
}

impl Table {
    pub fn new(on_stdout: bool, resident: bool) -> Self {
        let abilities = terminal::abilities();
        Self { on_stdout, resident, abilities, size: None, trend: Trend::default() }
    }

    fn screen<'p, 'o>(&self, out: &'p mut Out<'o>) -> Screen<'p, 'o> {
        Screen::new(out, self.size, self.abilities, self.resident)
    }

    fn rows<'a>(&'a self, view: &'a View) -> impl Iterator<Item = Row<'a>> {
        let View { sample, assessment, .. } = *view;
        Subject::ports(sample).zip(&assessment.standings).map(
            move |((subject, device, port), standing)| Row {
                trend: &self.trend,
                assessment,
                subject,
                device,
                port,
                rates: view.rates_of(device, port),
                role: standing.role,
                has_states: !sample.is_saved,
                far_end: assessment
                    .shown_end(subject, port.peer.as_ref().map(Peer::far_end).as_ref()),
            },
        )
    }

    /// Only drawing shows how many lines the notes take, so this draws a frame and discards it.
    fn overflows(&self, view: &View, layout: &Layout) -> bool {
        let has_overflowed = std::cell::Cell::new(false);
        let Ok(()) = Out::stream::<Infallible>(&mut |_| Ok(()), &|out| {
            let screen = &mut self.screen(out);
            self.draw(view, layout, screen);
            has_overflowed.set(screen.has_overflowed());
        });
        has_overflowed.get()
    }

    fn draw(&self, view: &View, layout: &Layout, screen: &mut Screen) {
        if self.rows(view).next().is_some() {
            layout.heading(screen);
            self.rows(view).for_each(|row| layout.row(&row, screen));
            screen.end_line();
        }
        self.rows(view).for_each(|row| layout.footnote(&row, screen));
        self.findings_without_rows(view, screen);
        self.summary(view, screen);
        messages(view, screen);
    }

    fn draw_worst_first(&self, view: &View, layout: &Layout, screen: &mut Screen) {
        self.summary(view, screen);
        self.findings_without_rows(view, screen);
        layout.heading(screen);
        for urgency in [Urgency::Faulty, Urgency::Disabled, Urgency::Healthy] {
            let rows = || self.rows(view).filter(|row| row.urgency() == urgency);
            rows().for_each(|row| layout.row(&row, screen));
            if urgency == Urgency::Faulty {
                rows().for_each(|row| layout.footnote(&row, screen));
                messages(view, screen);
            }
        }
        self.rows(view)
            .filter(|row| row.urgency() == Urgency::Healthy)
            .for_each(|row| layout.footnote(&row, screen));
    }

    /// Prints the findings that no row shows: devices without ports, missing ports, and parts of the plan
    /// that could not be checked.
    fn findings_without_rows(&self, &View { sample, assessment, .. }: &View, screen: &mut Screen) {
        for finding in &assessment.findings {
            let is_shown = match (finding.subject.device(sample), &finding.problem) {
                (
                    _,
                    Problem::Absent
                    | Problem::Gone(_)
                    | Problem::NoDevice
                    | Problem::NotChecked(
                        Gap::Firmware | Gap::Cable | Gap::SwitchName | Gap::SwitchPort,
                    ),
                ) => true,
                (Some(device), problem) => device.ports.is_empty() && problem.is_state(),
                (None, _) => false,
            };
            let Some(subject) = assessment.name_of(sample, finding.subject).filter(|_| is_shown)
            else {
                continue;
            };
            let mut name = Cell::default();
            let mut text = Cell::default();
            put!(name, "{}", subject);
            finding.problem.describe(None, &mut text);
            if let (Problem::Absent, Some(far_end)) = (&finding.problem, assessment.end_of(finding))
            {
                put!(text, ", planned {}", far_end);
            }
            if let Some(cable) = assessment.cable_of(finding) {
                put!(text, ", cable {}", Lossy(cable));
            }
            screen.write_labelled(&name.text, &text.text, Colour::Red);
        }
    }

    fn summary(&self, &View { sample, assessment, .. }: &View, screen: &mut Screen) {
        let Assessment { status, count, .. } = assessment;
        let ports = sample.ports().count();
        let mut line = Cell::new("", Colour::Faint);
        if *status != Status::Ok && !sample.is_saved {
            line.colour = if *status == Status::Warning { Colour::Yellow } else { Colour::Red };
            put!(line, "{}: ", status.name());
        }
        put!(line, "{} port{}", ports, plural(ports));
        if let Some(healthy) = count.healthy.exact() {
            put!(line, ", {} healthy", healthy);
        }
        if count.is_stated {
            put!(line, ", {} expected", count.expected);
        }
        if !sample.has_all_ports() {
            line.colour = Colour::Red;
            put!(line, "; not every device could be read");
        }
        screen.write_wrapped(&line.text, line.colour);
    }
}

/// A table that redraws prints the messages itself, because the next frame would erase them from stderr.
fn messages(view: &View, screen: &mut Screen) {
    if screen.redraws() {
        view.cycle
            .report
            .messages()
            .iter()
            .for_each(|text| screen.write_wrapped(text, Colour::Red));
    }
}
