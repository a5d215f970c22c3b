# shellcheck shell=sh disable=SC2154 # adapters.sh sets the variables
# Prints what `ib --peer` writes as a cable goes bad and is moved, for the tests of rules and dashboards.

# pages STATE [FLAG]: one page for each line of flags in /setups. FLAG stands in for --expect-ports.
# With --sysfs, the errors of the guest's first minutes are judged too.
pages() {
	setup=0
	while read -r flags; do
		setup=$((setup + 1))
		# shellcheck disable=SC2086 # The flags are several words.
		ib 0 --sysfs /sys --state-dir /tmp/history-$setup --peer --timeout 60 ${2:---expect-ports 1} $flags </dev/null
		errors_are 0
		echo "== $1 $flags"
		cat "$page"
		echo "== end"
	done </setups
}

# The next pages are those of a node that has not seen the earlier states.
forget() { rm -r /tmp/history-*; }

state_is() { grep -q "$1" /sys/class/infiniband/sim0/ports/1/state; }

plug sim0 node1
four_lanes
pages healthy
printf 'device,switch,switch_port\nsim0,leaf07,12\n' >/tmp/plan.csv
pages miscabled --plan=/tmp/plan.csv
rule 'sim0:1:remote:NodeDescription:*' set 0 00
printf 'device,switch,switch_port\nsim0,leaf07,2\n' >/tmp/plan.csv
pages unconfirmed --plan=/tmp/plan.csv
no_rules
four_lanes

forget
both_ends set 31 01
pages one-lane
both_ends set 31 10
pages hdr100
pages half-width-refused --expect-best-rate
no_rules
four_lanes
pages mended >/dev/null

set_counter switch 2 SymbolErrorCounter 900
set_counter switch 2 PortXmitWait 60000
set_counter switch 2 PortXmitDiscards 7
set_counter switch 2 LinkDownedCounter 1
pages far-errors

set_counter switch 2 LinkErrorRecoveryCounter 255
pages far-saturated

both_ends set 31 10
pages half-width
forget
pages always-half-width
no_rules

forget
sim 'Unlink "node1"'
await state_is DOWN
pages down

fill switch 7 5
set_counter switch 7 SymbolErrorCounter 30000
sim 'Link "node1"[1] "switch"[7]'
await state_is ACTIVE
pages moved
