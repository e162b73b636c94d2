"""The terminal's verdict says each thing once."""

from orchestrator.cli.output.summary import print_judgement
from orchestrator.gate.findings import Difference, Judgement
from orchestrator.gate.kinds import Kind


def test_a_difference_that_is_asked_about_is_printed_once(capsys):
    asked = Difference(call="half(-1)", before="-1", after="0", intended=False)
    listed = Difference(call="half(None)", before="TypeError", after="0", intended=False)
    finding = Kind.BEHAVIOUR_CHANGED.found("No test shows this difference: half(-1)   -1 → 0.")

    for differences in ((asked,), (asked, listed)):
        print_judgement(Judgement(findings=(finding,), differences=differences, inputs_compared=9))

        printed = capsys.readouterr().out
        assert "9 inputs compared" in printed
        assert [printed.count(each.call) for each in differences] == [1] * len(differences)
