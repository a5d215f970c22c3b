# shellcheck shell=sh
# What the checks of datagrams share. They start with no adapter, and with fabric.sh's `sim`.
# /tmp/wire has a line for each request, as umad/relay.c describes.

# The tools here are the real ones, without fabric.sh's wrappers.
PATH=/bin
ln -s /tmp/fabric/bin/sim /bin/sim
driver=/sys/module/simhca/parameters
page=/tmp/hpc_ib.prom
log=/tmp/log
: >/tmp/rules

adapters_are() { [ "$(cat $driver/adapters)" = "$1" ]; }

# plug DEVICE NODE [no-qp0] [grh-required] [P_KEY...]: adds an adapter that is that node of the fabric.
plug() {
	device=$1 node=$2 adapters=$(cat $driver/adapters)
	shift 2
	# fabric.sh, our parent, names its socket after its process.
	relay "fabric$PPID" "$node" "$device" /tmp/rules /tmp/wire "$@" &
	echo $! >"/tmp/relay-$device"
	await adapters_are $((adapters + 1))
}

unplug() {
	adapters=$(cat $driver/adapters)
	kill "$(cat "/tmp/relay-$1")"
	await adapters_are $((adapters - 1))
}

# rule GLOB ACTION...: changes each reply that matches. `rule_times N` changes the next N.
rule_times() { echo "$*" >>/tmp/rules; }
rule() { rule_times -1 "$@"; }
no_rules() { echo clear >>/tmp/rules; }

# both_ends ACTION...: a rule for PortInfo at both ends of sim0's cable.
both_ends() {
	rule 'sim0:1:local*:PortInfo:[01]' "$@"
	rule 'sim0:1:remote:PortInfo:2' "$@"
}

# ibsim's ports all support 12X. This makes those of sim0's cable 4X ports.
four_lanes() { both_ends set 29 1313; }

# Gives every agent 64-bit error counters. The Nth is N * 2^32 + N.
wide_errors() {
	rule '*:ClassPortInfo:*' set 4 00000052
	rule '*:PortCountersExtended:*' set 64 "$(for n in 99 $(seq 14); do printf %08x%08x "$n" "$n"; done)"
}

# set_counter NODE PORT NAME VALUE
set_counter() { sim "PerformanceSet \"$1\"[$2] PortCounters.$3=$4"; }

# fill NODE PORT BASE: gives each counter of that port a value of its own.
fill() {
	n=0
	for name in SymbolErrorCounter LinkErrorRecoveryCounter LinkDownedCounter PortRcvErrors \
		PortRcvRemotePhysicalErrors PortRcvSwitchRelayErrors PortXmitDiscards PortXmitConstraintErrors \
		PortRcvConstraintErrors LocalLinkIntegrityErrors ExcessiveBufferOverrunErrors VL15Dropped PortXmitWait; do
		n=$((n + 1))
		# Two of them have only four bits.
		case $n in 10 | 11) value=$((($3 + n) % 13 + 2)) ;; *) value=$(($3 + n)) ;; esac
		echo "PerformanceSet \"$1\"[$2] PortCounters.$name=$value"
	done >/tmp/fill
	for name in XmitData RcvData XmitPkts RcvPkts UnicastXmitPkts UnicastRcvPkts MultiCastXmitPkts; do
		n=$((n + 1))
		echo "PerformanceSet \"$1\"[$2] PortCountersExtended.Port$name=$((($3 + n) * 1000000000000))"
	done >>/tmp/fill
	sim '!/tmp/fill'
}

# exits STATUS COMMAND...: runs it, with its output in $page and its messages in $log.
exits() {
	expected=$1 status=0
	shift
	# The checks replug and slow the adapters, so each run starts without a history.
	rm -f /run/hpc-textfile/history
	"$@" >$page 2>$log || status=$?
	[ $status = "$expected" ] || { cat $page $log; fail "$* exited with $status"; }
}

# ib STATUS FLAG...: one run on the simulated adapters.
ib() {
	expected=$1
	shift
	exits "$expected" hpc-textfile ib --device-exclude rxe0 "$@"
}

check() {
	expected=$1
	shift
	exits "$expected" hpc-textfile check --device-exclude rxe0 "$@"
	# `fill` gives the ports errors that are older than any run.
	sed -i 's/; [^;]* not judged for errors of unknown age[^;]*//g' $page
}

errors_are() { has $page "hpc_textfile_collect_errors{.*} $1"; }

# resident FLAG...: starts a process that renews $page, until `stop`.
resident() {
	rm -f $page /run/hpc-textfile/history
	hpc-textfile ib --device-exclude rxe0 --output $page --interval 100ms "$@" 2>$log &
	resident=$!
}
# Its exit status is that of its last cycle.
stop() {
	kill "$resident"
	wait "$resident" || :
}
shows() { await grep -qx "$1" $page; }

forget_requests() { : >>/tmp/wire && seen=$(wc -l </tmp/wire); }
# requests PATTERN: how many of those since `forget_requests` have a line that starts so.
requests() { tail -n +$((seen + 1)) /tmp/wire | grep -c "^$1" || :; }
was_asked() { [ "$(requests "$1")" -gt 0 ]; }
