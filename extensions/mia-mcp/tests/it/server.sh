#!/bin/sh
# A small MCP server. It notes its process id, and that of a child, in the file `pids`.
sleep 600 >/dev/null 2>&1 &
echo "$$ $!" >>pids
answer() { printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"; }
tool() { printf '{"name":"%s","inputSchema":{"type":"object"}}' "$1"; }

while read -r line; do
    id=$(printf %s "$line" | sed -n 's/.*"id":\([0-9][0-9]*\).*/\1/p')
    [ -n "$id" ] || continue
    case "$line" in
    *'"initialize"'*) answer '"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"t","version":"1"}}' ;;
    *'"page-2"'*) answer "\"result\":{\"tools\":[$(tool crash),$(tool hang),$(tool fail)]}" ;;
    *'"tools/list"'*) answer "\"result\":{\"tools\":[$(tool say.hi)],\"nextCursor\":\"page-2\"}" ;;
    *'"say.hi"'*) answer "\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"hi $WHO\"}]}" ;;
    *'"fail"'*) answer '"result":{"isError":true,"content":[{"type":"text","text":"no such thing"}]}' ;;
    *'"crash"'*) exit 3 ;;
    *'"hang"'*) ;;
    *) answer '"error":{"code":-32601,"message":"unknown method"}' ;;
    esac
done
