//! Whether what a rule has found is a secret, by its look and the name beside it.

use super::look;
use super::names::{self, Kind, Name};

/// These look like passwords, and often stand next to that word.
const ALGORITHMS: [&str; 9] =
    ["sha1", "sha2", "sha5", "sha-", "scram-", "argon2", "pbkdf2", "base64", "oauth2"];

pub struct Candidate<'a> {
    /// For a rule that starts at a name.
    pub name: Option<&'a Name<'a>>,
    /// What the rule matched before the value.
    pub lead: &'a str,
    pub value: &'a str,
    pub is_quoted: bool,
    pub after: &'a str,
}

impl Candidate<'_> {
    /// Whether it is written out here, and is no reference, stand-in or code.
    pub fn is_literal(&self) -> bool {
        let Self { value, is_quoted, .. } = *self;
        // A quote before a blank closes a string, as in `input("Password: ") or "…"`.
        let is_between_strings = is_quoted && value.starts_with([' ', ')', ',', ';']);
        let is_flag = value.starts_with('-') && !look::is_random(value);
        value.len() >= 4
            && !is_between_strings
            && !self.stands_in(value)
            && !look::is_location(value)
            && (is_quoted || !(is_flag || self.is_code()))
    }

    /// Whether `text`, which is all or part of the value, stands for something else.
    fn stands_in(&self, text: &str) -> bool {
        // Single quotes expand nothing, unless they are within double ones, as in `"… '$PW'"`.
        let is_plain_dollar = || {
            self.lead.ends_with('\'') && text.contains(char::is_lowercase) && !names::has_stem(text)
        };
        look::is_stand_in(text) || (look::is_expansion(text) && !is_plain_dollar())
    }

    /// In a shell `Tiger(2024)` is no call. Python has `SECRET_KEY=os.urandom(24)` too, though.
    fn is_code(&self) -> bool {
        let Self { value, .. } = *self;
        let is_in_shell =
            self.name.is_none_or(|name| name.is_flag() || name.is_variable() && self.lead == "=");
        let is_qualified = value.starts_with(char::is_lowercase) && value.contains(['.', '_']);
        look::is_code(value) && (!is_in_shell || is_qualified || !look::is_mixed(value))
    }

    /// Whether it is written out here, and a machine made it up.
    pub fn is_random_literal(&self) -> bool {
        self.is_literal() && look::is_random(self.value) && look::longest_run(self.value) >= 8
    }

    /// Whether it is written out here, and is random or mixes letters with digits or symbols.
    pub fn is_unlike_a_word(&self) -> bool {
        let Self { value, .. } = *self;
        let is_mixed = value.len() >= 6 && look::is_mixed(value) && !value.contains(' ');
        self.is_random_literal() || (self.is_literal() && is_mixed)
    }

    /// For a value that is plainly given to its name. The less the name promises, the more the
    /// value must.
    pub fn suits_its_name(&self) -> bool {
        let Some(name) = self.name.filter(|_| self.is_literal()) else { return false };
        let is_exported = name.is_variable() && self.lead == "=";
        let is_basic_login = self.lead.to_ascii_lowercase().ends_with("basic ");
        let is_chosen = || (is_exported || self.is_quoted) && !self.is_label();
        match name.kind {
            _ if name.has_suffix => self.stands_out(),
            Kind::Password => self.is_unlike_a_word() || is_chosen() || self.is_plain_setting(name),
            Kind::Secret => self.is_unlike_a_word() || is_chosen(),
            Kind::Token => {
                self.is_unlike_a_word() || is_basic_login || (is_exported && is_chosen())
            }
            Kind::Vague => {
                let is_id = look::is_uuid(self.value) && !name.is_variable();
                self.value.len() >= 16 && self.is_random_literal() && !is_id
            }
        }
    }

    /// For a value that merely stands near its name, in a call or a sentence.
    pub fn stands_out(&self) -> bool {
        match self.name.map(|name| name.kind) {
            Some(Kind::Password) => {
                self.is_unlike_a_word() && !self.is_label() && !self.is_part_of_prose()
            }
            Some(Kind::Secret | Kind::Token) => self.value.len() >= 16 && self.is_random_literal(),
            Some(Kind::Vague) | None => false,
        }
    }

    /// For what follows a program's flag for a password. With docker, `-p` gives ports.
    pub fn is_argument(&self) -> bool {
        let is_ports = self.value.split(':').all(|port| port.parse::<u16>().is_ok());
        self.is_literal() && !(is_ports && self.value.contains(':'))
    }

    /// For `user:password`.
    pub fn is_login(&self) -> bool {
        let Some((_, password)) = self.value.split_once([':', '%']) else { return false };
        let port = password.split(['/', '?', '#']).next().unwrap_or_default();
        let is_address = port.len() < password.len() && port.parse::<u16>().is_ok();
        let is_name = ["password", "pass", "secret", "token"].contains(&&*password.to_lowercase());
        !(password.is_empty() && !look::is_random(self.value)
            || is_address
            || is_name
            || self.after.starts_with("@sha256:")
            || self.value.contains(super::MARK)
            || self.stands_in(password))
    }

    /// For `name=value; name=value`.
    pub fn has_random_cookie(&self) -> bool {
        let mut values = self.value.split(';').filter_map(|cookie| cookie.split_once('='));
        values.any(|(_, value)| look::is_random(value) && !self.stands_in(value))
    }

    /// An algorithm, an address, or a measure such as `12-character`.
    fn is_part_of_prose(&self) -> bool {
        let lower = self.value.to_ascii_lowercase();
        ALGORITHMS.iter().any(|name| lower.starts_with(name))
            || lower.split_once('@').is_some_and(|(_, host)| host.contains('.'))
            || lower.split_once('-').is_some_and(|(number, _)| number.parse::<u16>().is_ok())
    }

    /// A message about a secret, or the name of its field or variable.
    fn is_label(&self) -> bool {
        let is_constant = self.value.contains('_') && !self.value.contains(char::is_lowercase);
        let is_sentence = self.value.contains(' ') && self.value.starts_with(char::is_uppercase);
        let mentions_secret = look::parts(self.value).any(|part| {
            ["password", "passwd", "secret", "token", "key"]
                .iter()
                .any(|word| part.eq_ignore_ascii_case(word))
        });
        is_constant || is_sentence || mentions_secret
    }

    /// As in `password: swordfish`. A type has a capital, a variable an underscore or a comma
    /// after it, and a sentence goes on.
    fn is_plain_setting(&self, name: &Name<'_>) -> bool {
        let rest = self.after.trim_start_matches([' ', '\t', '\r']);
        let is_alone = rest.is_empty() || rest.starts_with(['\n', '#', '<', '&']);
        let is_plain = self.value.chars().all(|c| c.is_lowercase() || c.is_numeric() || c == '-');
        (is_alone || name.is_flag() && !name.before.ends_with("the "))
            && is_plain
            && self.value.len() >= 6
            && !self.lead.contains("==")
            && !self.is_label()
    }
}
