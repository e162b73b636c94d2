# The shim for cargo hands `cargo nextest run` to this. runners/nextest.py reads the report.
args=()
ours=(--no-fail-fast --color=never --status-level=skip --final-status-level=none)
while (($#)); do
    case $1 in
        --color | --status-level | --final-status-level | --max-fail) shift ;;
        --color=* | --status-level=* | --final-status-level=* | --max-fail=*) ;;
        --fail-fast | --ff | --no-fail-fast | --nff) ;;
        r | run) args+=("$1" "${ours[@]}") && ours=() ;;
        *) args+=("$1") ;;
    esac
    shift
done
report=$MERGEWRIGHT_REPORTS/nextest.$$.$RANDOM
export PATH=$unshimmed MERGEWRIGHT_TESTING=1
echo "$("$real" metadata --no-deps --format-version 1 2>/dev/null)" > "$report"
"$real" "${args[@]}" 2>&1 | tee -a "$report" | head -c "$MERGEWRIGHT_REPORT_LIMIT"
status=${PIPESTATUS[0]}
exit $((status == 100 ? 0 : status)) # 100 says that tests failed, and those are on record.
