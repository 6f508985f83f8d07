#!/usr/bin/env bash
# The body of the pre-commit hook. pre-commit keeps a clone for each revision, so the program is got once and kept there.
set -euo pipefail
root="$(cd "$(dirname "$0")/.." && pwd)"
folder="$root/target/hook"

if [[ ! -x $folder/bin/foregate ]]; then
  (
    # During a commit, these point at the repository that is being checked.
    # shellcheck disable=SC2046
    unset $(git rev-parse --local-env-vars)
    # Releases are served over HTTPS, even to those who clone over SSH. A password must not reach a message.
    repository="$(git -C "$root" config remote.origin.url | sed -E -e 's|/$||' -e 's|\.git$||' \
      -e 's|^ssh://([^@/]*@)?([^:/]*)(:[0-9]+)?/|https://\2/|' -e 's|^[^@/]*@([^:/]*):|https://\1/|' \
      -e 's|://[^@/]*@|://|' -e 's|^/|file:///|')"
    "$root/deploy/get-program.sh" "$folder" "$repository" "$(git -C "$root" rev-parse HEAD)"
  )
fi
exec "$folder/bin/foregate" "$@"
