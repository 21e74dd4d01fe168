# shellcheck shell=sh
# Builds the app. Arguments: its folder, the command that comes first at the top of the project, and its own.
exec </dev/null 2>&1
touch /tmp/before-build
node /tmp/.fixseal/fonts.cjs || exit
(cd /work && sh -c "$2") || exit
cd "$1" || exit
sh -c "$3" || exit
# Where the tests can fetch it, to find the id of a server action.
actions=.next/server/server-reference-manifest.json
if [ -f "$actions" ] && [ -d .next/static ]; then cp "$actions" .next/static/server-actions.json; fi
