use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{GAP, choose, passages};

fn cost(text: &str) -> usize {
    text.chars().count() + 3
}

fn chosen(requests: &[&str], room: usize) -> Vec<String> {
    choose(&requests.iter().map(|&text| text.into()).collect::<Vec<_>>(), room, cost)
}

/// `rule` as the tenth of sixty requests, where neither end of the session helps it.
fn survives(rule: &str, chore: &str, room: usize) -> bool {
    let mut requests: Vec<String> = (0..60).map(|n| format!("{chore} {n}")).collect();
    requests[10] = rule.into();
    choose(&requests, room, cost).iter().any(|kept| kept == rule)
}

#[test]
fn acknowledgements_go_first_and_rules_last() {
    for [greeting, rule, work, yes, go_on] in [
        ["hi", "never touch the billing tests", "mend the parser", "yes", "looks good, go on"],
        ["你好", "不要改动计费测试", "修复解析器里的错误", "好的", "好的，请继续"],
        ["こんにちは", "請求のテストは触らないで", "パーサーを直して", "はい", "続けてください"],
        ["привет", "никогда не трогай тесты оплаты", "почини разбор", "да", "хорошо, продолжай"],
    ] {
        let requests = [greeting, rule, work, yes, go_on];
        assert_eq!(chosen(&requests, 1000), requests);
        assert_eq!(chosen(&requests, cost(rule) + cost(work)), [rule, work]);
        assert_eq!(chosen(&requests, cost(rule) * 4 / 3 + 1)[0], rule);
    }
}

#[test]
fn a_rule_with_no_known_word_outlasts_chores_in_any_script() {
    for (rule, chore) in [
        ("leave the billing tests alone", "now mend the next warning in module"),
        ("älä koske laskutuksen testeihin", "korjaa seuraava varoitus tiedostossa"),
        ("计费测试保持原样", "修复下一个模块里的警告"),
        ("請求のテストはそのままにしておく", "次のモジュールの警告を直して"),
        ("ปล่อยการทดสอบการเรียกเก็บเงินไว้ตามเดิม", "แก้คำเตือนถัดไปในโมดูลหมายเลข"),
    ] {
        assert!(survives(rule, chore, 160), "{rule}");
    }
}

#[test]
fn a_rule_is_cut_out_of_a_long_request_and_a_paste_gives_way() {
    let log: String = (0..80).map(|n| format!("[12:00:{n}] E{n}: `id` must be >= 0\n")).collect();
    let request = format!("The import fails.\n{log}Do not change the schema. Thanks!");
    assert_eq!(chosen(&[&request], 75), ["The import fails. […] Do not change the schema. […]"]);

    let filler = "这个模块负责读取订单。".repeat(30);
    let kept = chosen(&[&format!("{filler}禁止修改数据库结构。{filler}")], 40);
    assert!(kept[0].contains("[…] 禁止修改数据库结构。 […]"), "{kept:?}");
}

#[test]
fn the_words_that_lift_a_rule_stay_with_it() {
    let (rule, lifted) = ("never touch the billing tests", "the billing tests are fair game now");
    let requests =
        ["write a parser", rule, lifted, "paint every button green", "ship version two today"];
    assert_eq!(chosen(&requests, 95), [rule, lifted, requests[4]]);
}

#[test]
fn a_few_words_can_lift_a_short_rule() {
    for (rule, lifted) in [
        ("Never push.", "OK, push it."),
        ("Do not commit.", "Commit now."),
        ("Never push.", "It is fine to push the branch today."),
    ] {
        let word = |n: u8| char::from(b'a' + n).to_string().repeat(6);
        let mut requests: Vec<_> = (0..26).map(|n| format!("{0} x{0} y{0}", word(n))).collect();
        (requests[5], requests[12]) = (rule.into(), lifted.into());
        let kept = choose(&requests, 110, cost);
        assert!(kept.contains(&rule.into()) && kept.contains(&lifted.into()), "{kept:?}");
    }
}

#[test]
fn a_brief_request_outlasts_a_paste() {
    let trace = "at 0x7f3a in frame #12 (lib.so:88)\n".repeat(50);
    assert!(chosen(&[&trace, "use pnpm", "mend the parser"], 200).contains(&"use pnpm".into()));
}

#[test]
fn pasted_warnings_are_no_flood_of_rules() {
    let warnings: String =
        (0..100).map(|n| format!("warning: function `helper_{n}` is never used\n")).collect();
    let requests =
        ["write a parser", "keep the public names as they are", &warnings, "ship it now please"];
    let chores = ["paint every button green", "rename the basket module"];
    let kept = chosen(&[&requests[..3], &chores, &requests[3..]].concat(), 330);
    assert!(
        [requests[1], chores[0], chores[1]].iter().all(|text| kept.contains(&(*text).into())),
        "{kept:?}"
    );
}

#[test]
fn a_flood_of_rules_leaves_room_for_the_latest_request() {
    let mut requests: Vec<String> = (0..50).map(|n| format!("never skip step {n}")).collect();
    requests.push("now write the manual".into());
    assert_eq!(choose(&requests, 200, cost).last(), requests.last());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn passages_cover_a_request(request in "(\\PC|[\n.。 ]){0,900}") {
        let parts: String = passages::split(&request, 1000).into_iter().map(|at| &request[at]).collect();
        prop_assert_eq!(parts, request);
    }

    #[test]
    fn what_is_chosen_fits_and_is_the_users_words_in_order(
        requests in prop::collection::vec("x([a-c不要😀\n。]|\\. |never ){0,300}", 1..8),
        room in 0..1500_usize,
    ) {
        let kept = choose(&requests, room, cost);
        prop_assert!(kept.iter().map(|text| cost(text)).sum::<usize>() <= room);
        let all = requests.concat();
        let mut rest = all.as_str();
        for part in kept.iter().flat_map(|text| text.split(GAP.trim())) {
            let found = rest.split_once(part.trim());
            prop_assert!(found.is_some(), "{part}");
            rest = found.unwrap().1;
        }
    }
}
