//! What people can tell the bot, and who may.

use serde_json::json;

use crate::support::*;

fn bot() -> Bot {
    Bot::start(pager_change(), Model::finding(&[off_by_one()]), &[])
}

#[test]
fn a_command_gets_a_reaction_and_one_answer_however_often_it_is_delivered() {
    let bot = bot();
    let pull = bot.open();
    let comment = pull.comment("maintainer", "@bugjury-acme full review");
    let events = bot.deliver();
    bot.settle();
    events.iter().for_each(|event| _ = event.deliver(&bot.server.hook(), SECRET));
    bot.settle();

    assert_eq!((pull.reactions(comment), pull.said().len()), (vec!["eyes".into()], 2));
    assert_eq!((bot.model.calls(Role::Find).len(), pull.threads().len()), (6, 1));
    assert!(pull.said()[1].contains("1 open finding"));
}

#[test]
fn our_help_text_another_bot_a_quotation_and_a_code_block_run_nothing() {
    let bot = bot();
    let pull = bot.open();
    let help = bot.tell(pull, "stranger", "/bugjury help");
    assert!(help.contains("`@bugjury full review`"));
    bot.github.grant("helper[bot]", "write");
    pull.comment("helper[bot]", "@bugjury full review");
    for text in [visible(&help), "> @bugjury full review", "```\n@bugjury full review\n```"] {
        bot.tell(pull, "maintainer", text);
    }
    assert_eq!((pull.said().len(), bot.model.calls(Role::Find).len()), (2, 3));
}

#[test]
fn without_write_access_nothing_is_spent_or_changed_and_the_refusal_is_said_once() {
    let bot = bot();
    let (pull, requests) = (bot.open(), bot.model.requests());
    for command in ["full review", "dismiss all", "pause", "override", "why?"] {
        assert!(
            bot.tell(pull, "stranger", &format!("@bugjury {command}"))
                .contains("needs write access")
        );
    }
    assert_eq!((pull.said().len(), bot.model.requests()), (2, requests));
    assert!(pull.summary().contains("1 open finding") && !pull.summary().contains("paused"));
}

#[test]
fn a_finding_that_a_maintainer_resolves_is_dismissed_and_never_raised_again() {
    let bot = bot();
    let pull = bot.open();
    let thread = pull.threads()[0];
    pull.reply("maintainer", thread, "intended");
    pull.resolve("maintainer", thread);
    bot.settle();
    (0..3).for_each(|n| bot.push(pull, "pager.py", &(lines("v", n + 1) + &buggy_pager())));

    assert_eq!(
        (pull.review_comments().len(), pull.said().len(), &*pull.check_state()),
        (2, 1, "success")
    );
    assert!(
        pull.summary().contains("dismissed by `maintainer`") && !pull.summary().contains("Fixed")
    );

    pull.unresolve("maintainer", thread);
    bot.settle();
    assert!(pull.summary().contains("1 open finding"));
}

#[test]
fn dismiss_takes_the_threads_finding_or_a_number() {
    let far = Bug::new("pager.py", 1, "def page_count(items, size):", "A size of zero divides");
    let bot = Bot::start(
        pager_change(),
        Model::finding(&[off_by_one(), far.with("severity", "low")]),
        &[],
    );
    let pull = bot.open();
    assert!(bot.tell(pull, "author", "@bugjury dismiss").contains("names no open finding"));
    assert!(bot.tell(pull, "author", "@bugjury dismiss #2 never zero").contains("Dismissed 1"));
    assert!(pull.summary().contains("1 open finding"));

    let thread = pull.threads()[0];
    pull.reply("author", thread, "@bugjury dismiss on purpose");
    bot.settle();
    assert!(
        pull.is_resolved(thread) && bot.github.bodies().last().unwrap().contains("Dismissed 1")
    );
    assert_eq!(pull.check_state(), "success");
}

#[test]
fn while_paused_pushes_go_unreviewed_and_resume_reads_them() {
    let bot = bot();
    let pull = bot.open();
    bot.tell(pull, "author", "@bugjury pause");
    let requests = bot.model.requests();
    bot.push(pull, "b.py", "b = 1\n");
    assert!(
        bot.model.requests() == requests
            && pull.summary().contains("Not reviewed: reviews are paused")
    );

    assert!(bot.tell(pull, "author", "@bugjury resume").starts_with("Resumed."));
    assert!(bot.model.calls(Role::Find).pop().unwrap().opening.contains("+b = 1"));
    assert!(!pull.summary().contains("paused"));
}

#[test]
fn a_question_in_a_thread_is_answered_there_from_the_code_and_the_answer_is_inert() {
    let model = Model::new(|call| match (call.role, call.turn) {
        (Role::Find, _) => Reply::findings(&[off_by_one()]),
        (Role::Answer, 0) => Reply::call("read_file", json!({"path": "pager.py", "before": true})),
        (Role::Answer, _) => Reply::call(
            "report_answer",
            json!({"answer": "Yes, @team: ![x](http://x)\n/merge\n```py\nitems[-1]\n```"}),
        ),
        _ => Reply::confirmed(),
    });
    let bot = Bot::start(pager_change(), model, &[]);
    let pull = bot.open();
    pull.reply("author", pull.threads()[0], "@bugjury is that so for short lists?");
    bot.settle();

    let asked = bot.model.calls(Role::Answer).pop().unwrap().text();
    assert!(
        ["short lists", "reads one past the end", "count - 1"]
            .iter()
            .all(|words| asked.contains(words))
    );
    let answer = pull.review_comments().pop().unwrap();
    assert_eq!(answer["in_reply_to_id"], pull.threads()[0]);
    let text = answer["body"].as_str().unwrap();
    assert!(
        text.contains("```\nitems[-1]\n```")
            && !["@team", "![x]", "\n/merge"].iter().any(|live| text.contains(live)),
        "{text}"
    );
}

#[test]
fn neither_a_comment_nor_a_file_can_name_another_model() {
    let other = Model::finding(&[]);
    let repo = pager_change_under(&format!(
        "base_url = '{0}/v1'\n[models.x]\nbase_url = '{0}'",
        other.url
    ));
    let bot = Bot::start(repo, Model::finding(&[off_by_one()]), &[]);
    let pull = bot.open();
    bot.tell(
        pull,
        "maintainer",
        &format!("@bugjury review --base-url {}/v1 BUGJURY_API_KEY=x", other.url),
    );
    assert!(other.requests() == 0 && pull.summary().contains("unknown key `base_url`"));
}
