//! The error counters that the product should know.

/// Each error counter's path below its port or device, and its class.
pub fn classed_files() -> Vec<(&'static str, &'static str)> {
    let lines = include_str!("error_classes.txt").lines().filter(|line| !line.starts_with('#'));
    lines.map(|line| line.split_once(' ').unwrap()).map(|(class, path)| (path, class)).collect()
}
