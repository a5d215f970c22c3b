//! The live table in a real terminal.

use crate::support::*;

/// The screen, once it shows a change that was made after the first frame.
fn live_screen(columns: usize, environment: &str) -> String {
    let tree = Scratch::sysfs("mlx5 narrow");
    let tmux = |command: &str| tree.sh(&format!("tmux -u -f /dev/null -S tmux {command}"));
    let table = format!(
        "{environment} LC_ALL=C.UTF-8 $HPC ib --sysfs . --format table --interval 50ms --count 1200"
    );
    tmux(&format!("new-session -d -x {columns} -y 24 \"{table}\""));
    let showing = |word: &str| {
        eventually(word, || {
            Some(tmux("capture-pane -p -e -J -S -99"))
                .filter(|screen| screen.contains(word) && screen.contains("b/s"))
        })
    };
    showing("2 healthy");
    tree.write("class/infiniband/mlx5_0/ports/1/state", "1: DOWN\n");
    let screen = showing("1 healthy");
    tmux("kill-server");
    screen
}

#[test]
fn it_fits_and_redraws_in_place() {
    for columns in [80, 160] {
        let screen = live_screen(columns, "NO_COLOR=1");
        assert!(screen.lines().all(|line| line.chars().count() <= columns), "{screen}");
        assert_eq!(
            (screen.matches("TRANSMIT").count(), screen.matches('\x1b').count()),
            (1, 0),
            "{screen}"
        );
        assert_eq!(screen.contains("NOTES"), columns == 160, "{screen}");
    }
}

#[test]
fn a_narrow_one_cuts_no_number() {
    let screen = live_screen(63, "NO_COLOR=1");
    assert!(screen.contains("TRANSMIT") && !screen.contains("65."), "{screen}");
}

#[test]
fn problems_are_red() {
    let screen = live_screen(80, "NO_COLOR=");
    assert!(screen.contains("31mDOWN") && screen.contains("32mACTIVE"), "{screen}");
}

/// A shell in a terminal of 80 columns.
struct Terminal<'a>(&'a Scratch);

impl<'a> Terminal<'a> {
    fn showing_table(tree: &'a Scratch, rows: usize) -> Self {
        let terminal = Self(tree);
        terminal.tmux(&["new-session", "-d", "-x", "80", "-y", &rows.to_string(), "sh"]);
        let table = format!(
            "{} ib --sysfs {tree} --format table --interval 0.5 --expect-ports 3",
            binary()
        );
        terminal.type_line(&format!("{table}; echo ended with $?; stty -a | grep -o '.echo '"));
        terminal
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let mut command = std::process::Command::new("tmux");
        command
            .args(["-u", "-f", "/dev/null", "-S", &self.0.path("tmux")])
            .args(arguments)
            .run()
            .stdout
    }

    fn type_line(&self, line: &str) {
        self.tmux(&["send-keys", line, "Enter"]);
    }

    #[track_caller]
    fn await_text(&self, text: &str) -> String {
        eventually(text, || {
            Some(self.tmux(&["capture-pane", "-p"])).filter(|screen| screen.contains(text))
        })
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

#[test]
fn rising_errors_stand_apart_and_q_quits() {
    let tree = Scratch::new();
    let port = tree.add_port("a", 1).counter("symbol_error", 900).counter("link_downed", 2);
    let terminal = Terminal::showing_table(&tree, 24);
    assert!(terminal.await_text("link_downed 2, symbol_error 900").contains("RISING"));
    port.counter("symbol_error", 950);
    terminal.await_text("link_downed 2, symbol_error 950 (+50)");
    terminal.await_text("symbol_error 950\n");
    terminal.tmux(&["send-keys", "q"]);
    terminal.await_text("ended with 0\n echo");
}

#[test]
fn a_small_screen_shows_the_summary_and_the_faults_first() {
    let tree = Scratch::new();
    (1..=20).for_each(|number| drop(tree.add_port("a", number)));
    tree.port("a", 2).state(node::DISABLED);
    tree.port("a", 19).dead();
    let screen = Terminal::showing_table(&tree, 8).await_text("more lines");
    let starts: Vec<&str> =
        screen.lines().map(|line| line.split(' ').next().unwrap()).take(6).collect();
    assert_eq!(starts, ["20", "PORT", "a/19", "a/19:", "a/2", "a/1"], "{screen}");
}
