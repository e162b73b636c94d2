#!/usr/bin/env bash
# Has `go test` profile the changed packages, unless the command measures coverage itself.
PATH=${PATH//"${0%/*}:"/}
if [[ ${1-} == test && " $* " == *" -json "* && " $* ${GOFLAGS-}" != *" -cover"* ]]; then
    packages=$(while read -r folder; do
        (cd "$MERGEWRIGHT_ROOT/$folder" && go list . 2>/dev/null)
    done <<< "$MERGEWRIGHT_GO" | paste -sd,)
    profile=$MERGEWRIGHT_PROBE/out/go.$$.$RANDOM
    [[ -z $packages ]] || set -- test "-coverprofile=$profile" "-coverpkg=$packages" "${@:2}"
fi
exec go "$@"
