"""`bot.max_follow_ups` bounds the work that failed CI can start on one pull request."""

from tests.bot.operator import FOLLOW_UP
from tests.forge.hosted import LABEL


def test_red_ci_starts_no_more_follow_ups_than_allowed(quick, on, play):
    bot = on(quick)
    quick.issue(labels=[LABEL])
    bot.sweep()
    play["worker"] = FOLLOW_UP

    def runs_after_red_ci(allowed):
        bot.set(bot__max_follow_ups=allowed)
        [pull] = quick.pulls()
        quick.set_status(pull["head"]["sha"], "failure", "half(3) is 1.5")
        bot.respond(pull["number"])
        return len({call.run for call in play.calls("worker")})

    assert runs_after_red_ci(allowed=0) == 1
    before = quick.pulls()[0]["head"]
    assert runs_after_red_ci(allowed=1) == 2
    assert quick.pulls()[0]["head"] != before
    assert runs_after_red_ci(allowed=1) == 2
