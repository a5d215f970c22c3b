# shellcheck shell=sh
# The start of each script that runs in a guest.
set -eu

fail() {
	echo "FAILED: $*"
	exit 1
}

# has FILE PATTERN: a whole line matches.
has() { grep -qx "$2" "$1" || { cat "$1"; fail "no $2"; }; }
is() { [ "$1" = "$2" ] || fail "'$1' is not '$2'"; }
lacks() { ! grep "$2" "$1" || fail "there is $2"; }

# await COMMAND...: retries for a minute.
await() {
	for _ in $(seq 600); do
		if "$@" >/dev/null 2>&1; then return; fi
		sleep 0.1
	done
	"$@" || fail "gave up on $*"
}
