# shellcheck shell=sh
# Lays the app out in /work. Standard input is a tar of its tree and the shipped files.
set -e
# Copies and not links: Turbopack refuses a link that leaves the project, and a build may write among the packages.
# Half of the bytes are Next's own source maps and its compiler, which no bundle takes in.
if [ -d /deps/project ]; then
  cd /deps/project
  tar -cf - --exclude='*/next/dist/*.map' --exclude='next-swc.*.node' . | tar -xf - -C /work
  find . -path '*/next/dist' -prune -o -name 'next-swc.*.node' -exec sh -c 'ln -s "/deps/project/$1" "/work/$1"' sh {} \;
fi
tar -xf - -C /
