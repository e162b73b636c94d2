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
    $settings = '.';
    for ($at = 1; $at < count($given); $at++) {
        if ($given[$at] === '--log-junit') {
            $at++;
        } elseif (in_array($given[$at], ['-c', '--configuration'], true) && isset($given[$at + 1])) {
            $settings = $given[++$at];
        } elseif (preg_match('/^(?:--configuration=|-c)(.+)/', $given[$at], $named)) {
            $settings = $named[1];
        } elseif (!preg_match('/^--(stop-on-|log-junit=|no-logging$)/', $given[$at])) {
            $kept[] = $given[$at];
        }
    }
    // No flag turns stopOnFailure off, so PHPUnit gets a copy without it. Paths in the settings
    // start at their folder, so the copy lies beside them.
    $usual = ["$settings/phpunit.xml", "$settings/phpunit.dist.xml", "$settings/phpunit.xml.dist"];
    $file = current(array_filter(array_merge([$settings], $usual), 'is_file'));
    $text = $file && !in_array('--no-configuration', $kept, true) ? file_get_contents($file) : '';
    $text = preg_replace('/\sstopOn\w+\s*=\s*["\'](true|1)["\']/', '', $text, -1, $stops);
    if ($stops) {
        $settings = realpath(dirname($file)) . '/.mergewright-' . basename($report);
        file_put_contents($settings, $text);
        register_shutdown_function(function () use ($settings) {
            @unlink($settings);
        });
    }
    if ($settings !== '.') {
        array_unshift($kept, '--configuration', $settings);
    }
    $GLOBALS['argv'] = $_SERVER['argv'] = array_merge([$given[0], '--log-junit', $report], $kept);
    $GLOBALS['argc'] = $_SERVER['argc'] = count($_SERVER['argv']);
})();
