# shellcheck shell=sh
# Writes a tar of what the build wrote, less its cache.
cd / || exit
find work -path '*/.next/cache' -prune -o ! -type d -cnewer /tmp/before-build -print | tar -cf - -T -
