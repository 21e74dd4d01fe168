# shellcheck shell=sh
# Starts a server in the background, and returns once it listens.
# Arguments: its TCP port as four hex digits, its folder, and its command. Its output goes to /tmp/server.log.
cd "$2" || exit
sh -c "$3" </dev/null >/tmp/server.log 2>&1 &
server=$!
echo "$server" >/tmp/server.pid

tries=0
# The kernel's table, since an image may hold no program that can connect.
until grep -qs ":$1 [0-9A-F]*:0000 0A" /proc/net/tcp /proc/net/tcp6; do
  tries=$((tries + 1))
  if ! kill -0 "$server" 2>/dev/null || [ "$tries" -gt 1800 ]; then
    tail -c 65536 /tmp/server.log
    [ "$tries" -le 1800 ] || echo "Nothing listened on port $((0x$1)) within 90 seconds."
    exit 1
  fi
  sleep 0.05
done
