//! Amounts of tokens as people type them: `2M`, `1.5m`, `500k`, `2,000,000`.

/// No request is smaller, so a smaller number was meant as something else.
const FEWEST: u64 = 1000;
const MOST: u64 = 1_000_000_000_000;
const CURRENCIES: [char; 4] = ['$', '€', '£', '¥'];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("\"{text}\" {why} (examples: 2M, 500k)")]
pub struct BadAmount {
    text: String,
    why: &'static str,
}

pub fn parse(text: &str) -> Result<u64, BadAmount> {
    let invalid = |why| BadAmount { text: super::one_line(text, 40), why };
    let lower = text.trim().to_ascii_lowercase();
    if lower.contains(CURRENCIES)
        || ["usd", "eur", "dollars"].iter().any(|currency| lower.ends_with(currency))
    {
        return Err(invalid(
            "is money, and a budget counts tokens, as claude-hooks knows no prices",
        ));
    }
    let amount = lower.strip_suffix("tokens").unwrap_or(&lower).trim_end();
    let (number, unit) = match amount.char_indices().last() {
        Some((at, 'k')) => (&amount[..at], 1e3),
        Some((at, 'm')) => (&amount[..at], 1e6),
        Some((at, 'b' | 'g')) => (&amount[..at], 1e9),
        _ => (amount, 1.0),
    };
    let number = decimal(number.trim_end()).ok_or_else(|| invalid("is not a number of tokens"))?;
    match (number * unit).round() as u64 {
        ..FEWEST => {
            Err(invalid("is less than one request uses: a budget counts tokens, not dollars"))
        }
        tokens @ FEWEST..=MOST => Ok(tokens),
        _ => Err(invalid("is more than 1000B tokens")),
    }
}

/// Commas may only set off thousands, so that `1,5M` is not read as 15M.
fn decimal(number: &str) -> Option<f64> {
    let is_grouped = number.split([',', '_']).skip(1).all(|group| group.len() == 3);
    let bare = number.replace([',', '_'], "");
    let is_plain = bare.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    bare.parse().ok().filter(|_| is_grouped && is_plain)
}

/// Whether `word` was meant as an amount, rightly or not.
pub fn looks_like_amount(word: &str) -> bool {
    word.trim_start_matches(CURRENCIES).starts_with(|c: char| c.is_ascii_digit())
}

/// To three digits, and never rounded up: `950`, `12.3k`, `2M`.
pub fn show(tokens: u64) -> String {
    let units = [(1_000_000_000, "B"), (1_000_000, "M"), (1000, "k")];
    let Some((size, unit)) = units.into_iter().find(|(size, _)| tokens >= *size) else {
        return tokens.to_string();
    };
    let step = 10u64.pow(tokens.ilog10() - 2).min(size);
    format!("{}{unit}", (tokens - tokens % step) as f64 / size as f64)
}
