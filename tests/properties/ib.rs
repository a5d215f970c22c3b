use fastrand::Rng;

use crate::damage::survives;
use crate::invariant::check;
use crate::support::*;

#[test]
fn damaged_datagrams_give_a_valid_page_and_no_value_that_was_refused() {
    const PACKET: usize = 320;
    let replies = fixture_bytes("umad/replies.bin");
    let (sound, errors) = check("datagrams", &replies).unwrap();
    sound.expect("infiniband_peer_link_downed_total 255\ninfiniband_symbol_error_total 101");
    assert_eq!(errors, 0);
    survives("datagrams", &replies);

    let mut random = Rng::with_seed(12);
    for _ in 0..500 {
        let (mut damaged, start) =
            (replies.clone(), PACKET * random.usize(..replies.len() / PACKET));
        // The status is never zero, and the attribute behind it is noise.
        damaged[start + 69] = random.u8(1..);
        random.fill(&mut damaged[start + 128..start + PACKET]);
        let (metrics, _) = check("datagrams", &damaged).unwrap();
        assert_ne!(metrics.data(), sound.data());
        for (key, value) in metrics.series.iter().filter(|((name, _), _)| name.ends_with("_total"))
        {
            assert_eq!(sound.series.get(key), Some(value), "{key:?}");
        }

        damaged[start + 69] = 0;
        check("datagrams", &damaged).unwrap();
    }
}

#[test]
fn damaged_sysfs_values_and_perfquery_output_give_a_valid_page_or_none() {
    survives("sysfs", b"2.5 Gb/sec (1X SDR)");
    survives("sysfs", b"16.0 GT/s PCIe");
    survives("sysfs", b"fe80:0000:0000:0000:0c42:a103:0017:c078");
    survives("baseline", &fixture_bytes("baseline/version-1.txt"));
    survives("baseline", &fixture_bytes("baseline/version-2.txt"));
    survives("baseline", &fixture_bytes("baseline/version-3.txt"));
    // The target adds the first and the last line itself.
    let history = fixture_text("history/version-1.txt");
    let lines = &history[history.find('\n').unwrap() + 1..history.rfind("end ").unwrap()];
    survives("history", lines.as_bytes());
    let look_alikes = lines.replace("=mlx5_1 ", "=a%fe ").replace("=mlx5_3 ", "=a%ff ");
    check("history", look_alikes.as_bytes()).unwrap();
    survives("settings", &fixture_bytes("settings/quotes"));
    survives("plan", &fixture_bytes("plan/rack.csv"));
    survives("perfquery", &fixture_bytes("perfquery/session.txt"));
}

#[test]
fn any_prefix_of_perfquery_output_gives_only_right_values() {
    let both =
        [fixture_bytes("perfquery/x-huge-values.txt"), fixture_bytes("perfquery/saturated.txt")];
    for capture in [
        both.concat(),
        fixture_bytes("perfquery/C-P.txt"),
        fixture_bytes("perfquery/switch-loop.txt"),
    ] {
        let truth = check("perfquery", &capture).unwrap().0.data();
        let mut random = fastrand::Rng::with_seed(6);
        for length in (0..400).map(|_| random.usize(1..capture.len())) {
            let prefix = &capture[..length];
            let Some((metrics, errors)) = check("perfquery", prefix) else { continue };
            let last_line = String::from_utf8_lossy(prefix.rsplit(|&b| b == b'\n').next().unwrap());
            for (series, value) in
                metrics.data().iter().filter(|(series, _)| series.0 != "infiniband_ports")
            {
                assert_eq!(Some(value), truth.get(series), "{series:?} after {last_line}");
            }
            let is_within_a_name = last_line.len() > 2 && !last_line.contains(':');
            assert!(errors > 0 || !is_within_a_name, "{last_line}");
        }
    }
}

#[test]
fn any_prefix_of_a_baseline_is_refused() {
    for name in names_in(&fixture("baseline")) {
        let whole = fixture_bytes(&format!("baseline/{name}"));
        assert!((0..whole.len() - 1).all(|length| check("baseline", &whole[..length]).is_none()));
    }
}
