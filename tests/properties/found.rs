//! Inputs on which a random run once broke a law.

use crate::laws;

#[test]
fn a_control_character_in_an_option_is_not_echoed() {
    laws::slash(" --criteria\u{7f} --max");
}
