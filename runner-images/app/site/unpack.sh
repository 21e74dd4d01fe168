# shellcheck shell=sh
# Lays the app out in /work. Standard input is a tar of its tree and the shipped files.
set -e
tar -xf - -C /
# Copies and not links: Turbopack refuses a link that leaves the project, and a build may write among the packages.
# Some versions of cp fail when they pass over a file that exists.
if [ -d /deps/project ]; then cp -RPn /deps/project/. /work/ || true; fi
