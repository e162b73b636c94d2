<?php
// Runs before every PHP script of the check, and asks PHPUnit for a report.
(function () {
    $given = $_SERVER['argv'] ?? [''];
    $reports = getenv('MERGEWRIGHT_REPORTS');
    $runs = preg_match('/^phpunit([-\d.]*\.phar)?$/', basename($given[0]))
        && !preg_grep('/^(-h|--help|--version|--list-.*|--migrate-configuration)$/', $given);
    if (!$runs || !$reports || getenv('MERGEWRIGHT_TESTING')) {
        return;
    }
    putenv('MERGEWRIGHT_TESTING=1');
    $report = $reports . '/phpunit.' . bin2hex(random_bytes(8)) . '.xml';
    touch($report); // It stays empty if the run does not reach its end.
    $kept = [];
    for ($at = 1; $at < count($given); $at++) {
        if ($given[$at] === '--log-junit') {
            $at++;
        } elseif (!preg_match('/^--(stop-on-|log-junit=|no-logging$)/', $given[$at])) {
            $kept[] = $given[$at];
        }
    }
    $GLOBALS['argv'] = $_SERVER['argv'] = array_merge([$given[0], '--log-junit', $report], $kept);
    $GLOBALS['argc'] = $_SERVER['argc'] = count($_SERVER['argv']);
})();
