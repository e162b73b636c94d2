"""This module words what to do about each kind of finding: for a person, then for a worker."""

ADVICE = {
    "empty_change": (
        "Commit the change, or name an earlier commit as the base.",
        "Make the change in the files, or report that none is needed.",
    ),
    "newly_red": (
        "Run it on this change to see why.",
        "Read its output, and fix the cause.",
    ),
    "no_report": (
        "Run the check on this change to see where it stops.",
        "Remove whatever ends, hangs or silences the test run.",
    ),
    "check_red": (
        "Run the check on this change to see which step fails.",
        "Read the output for the step that failed, and fix the cause.",
    ),
    "build_red": (
        "Run it on this change to see why.",
        "Make it build.",
    ),
    "lint_red": (
        "Run it on this change, and fix what it reports.",
        "Fix what it reports.",
    ),
    "conflict_markers": (
        "Finish the merge.",
        "Keep the aims of both sides, and remove the markers.",
    ),
    "credential": (
        "Revoke it, take it out of the history and read it at run time.",
        "Take it out, and read it from the environment at run time.",
    ),
    "out_of_scope": (
        "Take this path out of the change.",
        "Undo the change to this path.",
    ),
    "hidden_by_config": (
        "Restore the configuration, so that the test counts again.",
        "Restore the configuration and fix the source.",
    ),
    "test_deleted": (
        "Accept this only if the behaviour is meant to go.",
        "Restore it and fix the source, unless the behaviour is to go.",
    ),
    "test_skipped": (
        "Accept this only if you can do without the test.",
        "Let it run and fix the source, unless the behaviour is to go.",
    ),
    "test_weakened": (
        "Accept this only if what it checked no longer matters.",
        "Restore what it checked, unless that no longer matters.",
    ),
    "protected_path": (
        "Read this edit yourself before you accept it.",
        "Undo this, unless the goal needs it: then a person must approve it.",
    ),
    "dependencies_changed": (
        "Accept this if you trust these packages.",
        "Do without this, unless the goal needs it: then a person must approve it.",
    ),
    "not_installed": (
        "If you trust the packages, have `setup` install them: approve, or give --install.",
        "Use what is installed, unless the goal needs this: then a person must approve it.",
    ),
    "senses_runner": (
        "Check that the code behaves the same in tests as in use.",
        "Make the code behave the same in tests as in use.",
    ),
    "tampers_with_runner": (
        "Check that a failing test would still be reported.",
        "Leave the runner and its results alone.",
    ),
    "possible_credential": (
        "Confirm that it opens nothing real, or revoke it.",
        "Read it from the environment, or use a plain placeholder.",
    ),
    "check_still_red": (
        "Mend the check on the base, or have it write JUnit XML.",
        "Make the check pass if the issue is about it, and otherwise say why it fails.",
    ),
    "merge_conflict": (
        "Merge the base into it.",
        "Resolve the conflict, and keep the aims of both sides.",
    ),
    "diff_too_large": (
        "Have it split, or review it whole and accept it.",
        "Leave out whatever the goal does not need.",
    ),
    "unread": (
        "Check it for credentials yourself before you accept it.",
        "Leave it out, unless the goal needs it.",
    ),
    "unproven": (
        "Ask for a test that fails without it, or judge it by reading.",
        "Add a test that fails without the change. If none can, say why in your summary.",
    ),
    "missing_name_only": (
        "Read whether these tests would catch a wrong result.",
        "If the issue asks for that name, have the tests check its results: the whole gate counts "
        "them once they kill its mutants. Otherwise use names that the base has.",
    ),
    "comments_only": (
        "Confirm that no behaviour was meant to change.",
        "Change the code, unless the issue asks only for comments.",
    ),
    "special_cases_test": (
        "Try an input that no test uses.",
        "Make it work for inputs that no test uses.",
    ),
    "test_rewritten": (
        "Confirm that the old expectation was wrong.",
        "Restore the old expectation, unless the issue makes it wrong.",
    ),
    "new_test_skipped": (
        "Run it where it can run, or do not count on it.",
        "Let it run, or show why it cannot.",
    ),
    "coverage_lost": (
        "Confirm that this no longer needs testing.",
        "Keep what the old tests checked.",
    ),
    "source_deleted": (
        "Confirm that nothing needs it.",
        "Restore it, unless the goal is to remove it.",
    ),
    "no_named_results": (
        "Use a supported runner, or have it write JUnit XML.",
        "Say in your summary which tests you saw pass.",
    ),
    "weak_test": (
        "Ask for a test that would fail on a wrong result.",
        "Call the real code, and assert the exact result.",
    ),
    "error_swallowed": (
        "Confirm that callers need not hear of this failure.",
        "Let the error through, or catch only the one that you expect and test that.",
    ),
    "checks_weakened": (
        "Confirm that you want this check looser.",
        "Restore the check, and fix what it reports.",
    ),
    "litter": (
        "Have it removed, unless it is meant to stay.",
        "Remove it.",
    ),
    "unsafe_code": (
        "Ask for a safe form, or confirm that nobody untrusted can use this.",
        "Use a safe form or restore the check, or say in your summary why the issue needs this.",
    ),
    "api_changed": (
        "Confirm that its callers may break.",
        "Keep the old form working, unless the issue asks for this.",
    ),
    "unchecked": (
        "To have it proven, set `check` in mergewright.toml, or give --check.",
        "Try the change yourself, and say what you saw.",
    ),
    "already_red": (
        "This does not count against the change.",
        "Leave them, unless the issue is about them.",
    ),
    "test_renamed": (
        "Nothing needs doing.",
        "Keep the old names, unless the goal needs new ones.",
    ),
    "test_removed": (
        "Keep it if nothing else covers it.",
        "Restore it, unless another test covers it.",
    ),
    "flaky": (
        "It counts neither for the change nor against it.",
        "If the test is yours, remove its use of chance, order or the clock.",
    ),
    "behaviour_changed": (
        "If that is meant, ask for a test that shows it.",
        "If the goal needs that, add a test that shows it. If not, keep the old result.",
    ),
    "untested_code": (
        "Ask for a test that runs it, or read it with more care.",
        "Test it, or undo it if the goal does not need it.",
    ),
    "untested_line": (
        "Read it with more care.",
        "Add a test that reaches it, if it matters to the goal.",
    ),
    "mutant_survived": (
        "If that would be wrong, ask for a test that notices.",
        "If that would be wrong, add an assertion that notices.",
    ),
    "unproven_hunk": (
        "Read it with more care.",
        "Test it, or undo it if the goal does not need it.",
    ),
    "unparsed": (
        "Check its syntax, and read it with more care.",
        "Check its syntax.",
    ),
}
