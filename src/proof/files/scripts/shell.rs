//! The commands in shell text, as far as they can be seen without running it.

const MAX_NESTING: usize = 8;
/// A program whose output goes to one of these is being tested, and is not the test.
const JUDGES: [&str; 4] = ["grep", "diff", "cmp", "jq"];

pub enum Step {
    Run(Command),
    EnterSubshell,
    LeaveSubshell,
}

pub struct Command {
    /// Unquoted. A substitution is left as `$`.
    pub words: Vec<String>,
    /// Whether something else looks at its output.
    pub is_judged: bool,
}

pub fn steps(text: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    read(&mut text.chars().peekable(), 0, &mut steps);
    steps
}

/// The word after one of `flags`.
pub fn value_of<'a>(args: &[&'a str], flags: &[&str]) -> Option<&'a str> {
    Some(args.windows(2).find(|pair| flags.contains(&pair[0]))?[1])
}

type Chars<'a> = std::iter::Peekable<std::str::Chars<'a>>;

/// Reads to the end, or at a `depth` above 0 to the `)` that ends the substitution.
fn read(chars: &mut Chars<'_>, depth: usize, steps: &mut Vec<Step>) {
    let (mut words, mut word) = (Vec::new(), String::new());
    let (mut quote, mut is_piped_to) = (None, false);
    loop {
        let next = chars.next();
        match (next, quote) {
            // A stray quote, as in a here-document, must not hide the lines after it.
            (None | Some('\n'), _) | (Some(';' | '&' | '|' | '(' | ')' | '`'), None) => {
                words.extend((!word.is_empty()).then(|| std::mem::take(&mut word)));
                let is_judge = words.first().is_some_and(|first| JUDGES.contains(&first.as_str()));
                if is_piped_to
                    && is_judge
                    && let Some(Step::Run(source)) = steps.last_mut()
                {
                    source.is_judged = true;
                }
                if !words.is_empty() {
                    steps.push(Step::Run(Command {
                        words: std::mem::take(&mut words),
                        is_judged: depth > 0,
                    }));
                }
                match next {
                    Some('(') => steps.push(Step::EnterSubshell),
                    Some(')') => steps.push(Step::LeaveSubshell),
                    _ => {}
                }
                if next.is_none() || (next == Some(')') && depth > 0) {
                    return;
                }
                is_piped_to = next == Some('|') && chars.next_if_eq(&'|').is_none();
                quote = None;
            }
            (Some(c), Some(open)) if c == open => quote = None,
            (Some(c), Some('\'')) => word.push(c),
            (Some('\\'), _) => word.extend(chars.next().filter(|&c| c != '\n')),
            (Some('$'), _) if depth < MAX_NESTING && chars.next_if_eq(&'(').is_some() => {
                steps.push(Step::EnterSubshell);
                read(chars, depth + 1, steps);
                word.push('$');
            }
            (Some(c @ ('"' | '\'')), None) => quote = Some(c),
            (Some('#'), None) if word.is_empty() => {
                while chars.next_if(|&c| c != '\n').is_some() {}
            }
            (Some('>'), None) => {
                // As in `2>&1`, where the `&` ends no command.
                chars.next_if_eq(&'&');
                words.extend((!word.is_empty()).then(|| std::mem::take(&mut word)));
                word.push('>');
            }
            (Some(c), None) if c.is_whitespace() => {
                words.extend((!word.is_empty()).then(|| std::mem::take(&mut word)));
            }
            (Some(c), _) => word.push(c),
        }
    }
}
