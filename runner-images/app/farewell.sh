# shellcheck shell=sh
# Prints the end of the log of the server that server.sh started. Fails if that server has ended.
tail -c 65536 /tmp/server.log
grep -qs '^State:[[:space:]]*[^Z[:space:]]' "/proc/$(cat /tmp/server.pid)/status"
