#!/bin/sh
# Takes the place of gh. It records each write, then does what the test put in on-write or on-read.
# shellcheck shell=dash source=/dev/null
here=${0%/*}

# A run must leave its trace even if the daemon was barred from writing files.
ulimit -Sf "$(ulimit -Hf)"

reply() { printf 'HTTP/1.1 %s Scripted\r\nContent-Type: application/json\r\n\r\n%s\n' "$1" "${2:-{\}}"; }

case " $* " in
" api "*" --method GET "*) ;;
" api "*)
    call=$(mktemp -d "$here/call.XXXXXX")
    printf '%s\0' "$@" >"$call/argv"
    cat >"$call/stdin"
    env >"$call/env"
    pwd >"$call/cwd"
    echo "$call" >>"$here/writes"
    . "$here/on-write"
    exit
    ;;
esac
. "$here/on-read"
