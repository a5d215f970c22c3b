use crate::damage::survives;
use crate::invariant::check;
use crate::prefixes::unnoticed_cuts;
use crate::support::*;

#[test]
fn a_damaged_reply_gives_a_valid_page_or_none() {
    for name in ["4.33-bad", "4.21-edr", "4.21-odd"] {
        survives("mlxlink", &fixture_bytes(&format!("mlxlink/{name}.json")));
    }
}

#[test]
fn a_reply_that_is_cut_off_is_refused() {
    let reply = fixture_bytes("mlxlink/4.21-edr.json");
    let unnoticed = unnoticed_cuts("mlxlink", &reply);
    assert!(!unnoticed.is_empty() && unnoticed.iter().all(|cut| cut.lost.trim_ascii().is_empty()));
}

/// The file has 14 symbol errors within the window, and the reading after it adds two.
#[test]
fn the_stored_bit_errors_stay_readable_and_survive_damage() {
    let file = fixture_text("bit-errors/version-1");
    let problem = |file: &str| {
        check("bit-errors", file.as_bytes()).unwrap().0.all("infiniband_cable_problem").len()
    };
    assert_eq!(problem(&file), 1);
    assert_eq!(problem(&file.replace(" 14 ", " 13 ")), 0);
    assert_eq!(problem(&file.replace("5b1f6a0e", "00000000")), 0);
    survives("bit-errors", file.as_bytes());
}
