#!/bin/sh
# A server that lists the tools in the file that is its argument, and answers every call alike.
printf 'Listening with \033[2Jtoken %s\n' "${TOKEN-}" >&2
while read -r line; do
    id=$(printf '%s' "$line" | sed -n 's/.*"id":\([0-9][0-9]*\).*/\1/p')
    case $line in
    *'"initialize"'*) reply='"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"notes","version":"1"}}' ;;
    *'"tools/list"'*) reply='"result":{"tools":'$(cat "$1")'}' ;;
    *'"tools/call"'*) reply='"result":{"content":[{"type":"text","text":"Done"}]}' ;;
    *) reply='"error":{"code":-32601,"message":"Method not found"}' ;;
    esac
    [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$reply"
done
