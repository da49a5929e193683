//! A text in which a hundred words are looked for.

pub struct Lowered {
    /// In ASCII lower case.
    pub text: String,
    has_byte: [bool; 256],
}

impl Lowered {
    pub fn new(text: &str) -> Self {
        let (text, mut has_byte) = (text.to_ascii_lowercase(), [false; 256]);
        text.bytes().for_each(|byte| has_byte[usize::from(byte)] = true);
        Self { text, has_byte }
    }

    /// Setting up a search costs more than ruling a word out by its letters.
    pub fn contains(&self, word: &str) -> bool {
        word.bytes().all(|byte| self.has_byte[usize::from(byte)]) && self.text.contains(word)
    }
}
