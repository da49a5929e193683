//! Words that mark a standing instruction, and words that only acknowledge. A language that is
//! missing here is still ranked, by length and rarity.

use std::collections::HashSet;

/// Grouped by language. Each entry is a word or a pair of words, and those that lift a rule count.
const RULES: &str = "\
    never, always, don't, dont, do not, must, mustn't, should not, shouldn't, avoid, remember, \
    forbidden, not allowed, off limits, make sure, from now, going forward, every time, whenever, \
    under no, use only, only use, only ever, prefer, rule, no longer, anymore, instead, \
    scratch that, you may, stop using, hands off, \
    nie, niemals, immer, keinesfalls, verboten, darfst, ab jetzt, bitte nicht, bitte keine, \
    jamais, toujours, interdit, désormais, évite, évitez, surtout pas, \
    nunca, siempre, jamás, prohibido, evita, no toques, no uses, no cambies, de ahora, \
    sempre, proibido, evite, não use, não mexa, não altere, \
    mai, vietato, non usare, non toccare, non modificare, \
    nooit, altijd, aldrig, alltid, nigdy, zawsze, nie wolno, nikdy, vždy, \
    asla, sakın, daima, her zaman, jangan, selalu, đừng, luôn, không được, không bao, \
    никогда, всегда, нельзя, обязательно, запрещено, не трогай, не используй, не меняй, \
    ніколи, завжди, не можна, ποτέ, πάντα, \
    أبدا, أبداً, دائما, دائماً, ممنوع, لا تلمس, هرگز, همیشه, לעולם, תמיד, אסור, \
    कभी, हमेशा, मत";

/// For scripts with no spaces, or with endings that join the word: any part of a passage.
const RULES_WITHIN_WORDS: &str = "\
    不要, 不得, 不准, 不许, 不許, 不可以, 禁止, 严禁, 嚴禁, 勿, 别动, 别改, 别碰, 别用, 別動, 別改, \
    必须, 必須, 务必, 務必, 一定要, 永远, 永遠, 始终, 始終, 千万, 千萬, 只能, 只用, 记住, 記住, \
    以后, 以後, 不再, \
    ないで, ないこと, ないよう, いけない, いけません, ならない, なりません, ダメ, 絶対, 決して, \
    必ず, 常に, 今後, 代わりに, \
    지 마, 지마, 지 말, 절대, 항상, 반드시, 금지, 앞으로, \
    ห้าม, เสมอ, อย่าแก้, อย่าใช้";

const ACKNOWLEDGEMENTS: &str = "\
    hi hello hey there good morning ok okay yes yeah yep sure no right fine great nice cool perfect \
    thanks thank you very much please go on ahead carry keep going continue proceed do it that \
    that's sounds looks to me lgtm and now next again \
    ja danke gut bitte weiter mach oui merci beaucoup d'accord vas-y sí si vale gracias muchas \
    sigue continúa adelante por favor sim obrigado obrigada pode continuar grazie va bene \
    да хорошо спасибо давай дальше продолжай привет \
    你好 好 好的 是的 可以 没问题 谢谢 謝謝 继续 繼續 请继续 继续吧 \
    こんにちは はい 了解 了解です わかりました ありがとう ありがとうございます お願いします \
    よろしくお願いします 続けて 続けてください \
    안녕하세요 네 좋아요 감사합니다 계속 계속해 계속하세요";

pub struct Vocabulary {
    rules: HashSet<&'static str>,
    rules_within_words: Vec<&'static str>,
    acknowledgements: HashSet<&'static str>,
}

impl Vocabulary {
    pub fn new() -> Self {
        Self {
            rules: RULES.split(", ").collect(),
            rules_within_words: RULES_WITHIN_WORDS.split(", ").collect(),
            acknowledgements: ACKNOWLEDGEMENTS.split(' ').collect(),
        }
    }

    pub fn marks_a_rule(&self, lower_case: &str) -> bool {
        let text = lower_case.replace('’', "'");
        let words: Vec<&str> = words(&text).collect();
        let holds = |part: &&str| text.contains(part);
        words.iter().any(|word| self.rules.contains(word))
            || words.windows(2).any(|pair| self.rules.contains(pair.join(" ").as_str()))
            || (!text.is_ascii() && self.rules_within_words.iter().any(holds))
    }

    pub fn only_acknowledges(&self, lower_case: &str) -> bool {
        words(lower_case).all(|word| self.acknowledgements.contains(word))
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split(|c: char| c.is_whitespace() || ",，、。！？،".contains(c));
    let is_sign = |c: char| c.is_ascii_punctuation() || "¡¿«»“”„…।".contains(c);
    pieces.map(move |word| word.trim_matches(is_sign)).filter(|word| !word.is_empty())
}
