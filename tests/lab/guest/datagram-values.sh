# shellcheck shell=sh disable=SC2154 # adapters.sh sets the variables
# Our values against those of perfquery and smpquery, and what they cost.

# Each line has perfquery's name, ours, and the bytes in a unit.
cat >/tmp/errors <<'END'
SymbolErrorCounter symbol_error 1
LinkErrorRecoveryCounter link_error_recovery 1
LinkDownedCounter link_downed 1
PortRcvErrors port_errors_received 1
PortRcvRemotePhysicalErrors port_receive_remote_physical_errors 1
PortRcvSwitchRelayErrors port_receive_switch_relay_errors 1
PortXmitDiscards port_discards_transmitted 1
PortXmitConstraintErrors port_constraint_errors_transmitted 1
PortRcvConstraintErrors port_constraint_errors_received 1
LocalLinkIntegrityErrors local_link_integrity_errors 1
ExcessiveBufferOverrunErrors excessive_buffer_overrun_errors 1
VL15Dropped vl15_dropped 1
PortXmitWait port_transmit_wait 1
END
cat /tmp/errors - >/tmp/all <<'END'
PortXmitData port_data_transmitted_bytes 4
PortRcvData port_data_received_bytes 4
PortXmitPkts port_packets_transmitted 1
PortRcvPkts port_packets_received 1
PortUnicastXmitPkts unicast_packets_transmitted 1
PortUnicastRcvPkts unicast_packets_received 1
PortMulticastXmitPkts multicast_packets_transmitted 1
PortMulticastRcvPkts multicast_packets_received 1
END

# field FILE NAME: the last value that a tool printed under this name.
field() { sed -n "s/^$2:\.*//p" "$1" | tail -n 1; }

# ask FILE ARGUMENT...: perfquery's plain counters, and then the extended ones.
ask() {
	file=$1
	shift
	{ perfquery "$@" && perfquery -x "$@"; } >"$file"
}

# agrees NAMES PREFIX DEVICE PORT: each of our values lies between those in /tmp/before and
# /tmp/after. They differ only where the queries themselves count as traffic.
agrees() {
	while read -r theirs ours unit; do
		value=$(sed -n "s/^$2${ours}_total{device=\"$3\",port=\"$4\"} //p" "$page")
		low=$(($(field /tmp/before "$theirs") * unit)) high=$(($(field /tmp/after "$theirs") * unit))
		if ! [ "$low" -le "$value" ] || ! [ "$value" -le "$high" ]; then
			fail "$2$ours of $3/$4 is '$value', not $low to $high"
		fi
	done <"$1"
}

own_port_agrees() {
	ask /tmp/before -C "$1" -P "$2"
	ib 0 --source mad
	ask /tmp/after -C "$1" -P "$2"
	agrees /tmp/all infiniband_ "$1" "$2"
	has "$page" "infiniband_port_info{device=\"$1\",port=\"$2\".*source=\"mad\"} 1"
	errors_are 0
}

peer_agrees() {
	smpquery -C "$1" -P "$2" -D nodeinfo "0,$2" >/tmp/node
	smpquery -C "$1" -P "$2" -D nodedesc "0,$2" >>/tmp/node
	smpquery -C "$1" -P "$2" -D portinfo "0,$2" 0 >>/tmp/node
	far_port=$(field /tmp/node LocalPort)
	ask /tmp/before -C "$1" "$(field /tmp/node Lid)" "$far_port"
	cp /tmp/before /tmp/after
	ib 0 --peer
	agrees /tmp/errors infiniband_peer_ "$1" "$2"
	has "$page" "infiniband_peer_info{device=\"$1\",port=\"$2\",peer_guid=\"$(field /tmp/node Guid)\",\
peer_name=\"$(field /tmp/node 'Node Description')\",peer_port=\"$far_port\",peer_type=\"switch\"} 1"
	lacks "$page" 'peer_.*\(data\|packets\)_'
	errors_are 0
}

plug sim0 node1
plug sim1 dual
fill node1 1 100
fill switch 2 200
fill dual 2 50
fill switch 5 70

echo "Our own ports and their peers have the values that the tools print."
own_port_agrees sim0 1
has "$page" 'infiniband_symbol_error_total{device="sim0",port="1"} 101'
own_port_agrees sim1 2
peer_agrees sim0 1
has "$page" 'infiniband_peer_symbol_error_total{device="sim0",port="1"} 201'
peer_agrees sim1 2

echo "So they have with 64-bit error counters."
wide_errors
own_port_agrees sim0 1
has "$page" 'infiniband_symbol_error_total{device="sim0",port="1"} 4294967297'
peer_agrees sim0 1
no_rules
unplug sim1

echo "A port has the same names from sysfs as from datagrams."
names() { grep -v '^#' "$page" | sed 's/[{ ].*//'; }
ib 0
names >/tmp/from-sysfs
forget_requests
ib 0 --source mad
is "$(names)" "$(cat /tmp/from-sysfs)"

echo "Without --peer there is no subnet query, and nothing leaves the port."
is "$(requests sim0:1:local-umad:)" 3
is "$(requests 'sim0:1:local-umad:\(ClassPortInfo\|PortCounters\)')" 3
is "$(requests sim0:1:remote:)" 0

echo "A RoCE port keeps its sysfs counters, and has no peer."
exits 0 hpc-textfile ib --device-include rxe0 --source mad --peer
has "$page" 'infiniband_port_info{device="rxe0".*source="sysfs"} 1'
lacks "$page" peer_
errors_are 0

echo "A container with its own sysfs and no perfquery has all counters."
ask /tmp/before -C sim0
cp /tmp/before /tmp/after
in_container() { unshare -n -m sh -c 'mount -t sysfs sysfs /sys && exec "$@"' sh "$@"; }
exits 0 in_container hpc-textfile ib --device-include sim0
has "$page" 'infiniband_port_info{.*source="perfquery"} 1'
mv /bin/perfquery /perfquery
exits 0 in_container hpc-textfile ib --device-include sim0
agrees /tmp/all infiniband_ sim0 1
has "$page" 'infiniband_port_info{.*source="mad"} 1'
lacks "$log" .
exits 1 in_container hpc-textfile ib --device-include sim0 --perfquery perfquery
has "$log" '.*perfquery.*not found.*'
mv /perfquery /bin/perfquery

echo "The best rate is what the kernel calls a link of that width and speed."
# link_of WIDTH SPEED EXTENDED_SPEED XDR: both ends have enabled just these bits, and run at them.
link_of() {
	no_rules
	both_ends set 29 "${1}1f$1"
	both_ends set 35 "$2$2"
	both_ends set 62 "${3}f0$3"
	both_ends set 56 "$4"
	rule 'sim0:1:*:PortInfo:[01]' set 60 0c30
}
# best_is WIDTH SPEED BYTES_A_SECOND
best_is() {
	ib 0 --peer
	has "$page" "infiniband_port_info{.*width=\"$1\",speed=\"$2\".*"
	has "$page" "infiniband_rate_bytes_per_second{.*} $3"
	has "$page" "infiniband_best_rate_bytes_per_second{.*} $3"
	lacks "$page" infiniband_problem
}
link_of 01 1 0 00 && best_is 1X SDR 312500000
link_of 04 2 0 00 && best_is 8X DDR 5000000000
link_of 08 4 0 00 && best_is 12X QDR 15000000000
link_of 02 4 1 00 && best_is 4X FDR 7000000000
link_of 02 4 2 00 && best_is 4X EDR 12500000000
link_of 10 4 4 00 && best_is 2X HDR 12500000000
link_of 02 4 8 00 && best_is 4X NDR 50000000000
link_of 02 4 8 29 && best_is 4X XDR 100000000000
no_rules

echo "A link at 2X of 4X is a problem, which fails the check only on request."
four_lanes
check 0 --peer --expect-best-rate
is "$(cat "$page")" 'OK: 1 of 1 port healthy'
both_ends set 31 10
ib 0 --peer --expect-ports 1
has "$page" 'infiniband_problem{device="sim0",port="1",problem="below_best_rate"} 1'
has "$page" 'infiniband_check_status 0'
ib 0 --peer --expect-ports 1 --expect-best-rate
has "$page" 'infiniband_check_status 2'
check 0 --peer
has "$page" 'OK: 1 of 1 port healthy; sim0/1 to switch port 2 at 100 Gb/s (2X HDR), capable of 200'
check 2 --peer --expect-best-rate
has "$page" 'CRITICAL: sim0/1 to switch port 2 at 100 Gb/s (2X HDR), capable of 200; 0 of 1 port healthy'

echo "A port that was slowed on purpose is at its best."
rule 'sim0:1:remote:PortInfo:2' set 29 11
check 0 --peer --expect-best-rate
no_rules
four_lanes

echo "Errors at the far end alone are judged, and that end is named."
check 0 --peer --save /tmp/baseline
has /tmp/baseline 'peer:0x0002c90000000100:2 narrow symbol_error 201'
set_counter switch 2 SymbolErrorCounter 1101
check 0 --since /tmp/baseline
check 1 --peer --since /tmp/baseline
has "$page" 'WARNING: sim0/1 to switch port 2 added 900 symbol_error at the far end; 1 of 1 port healthy'
ib 0 --peer --format table --window 10ms
has "$page" '.*far symbol_error 1101.*'
set_counter switch 2 LinkDownedCounter 255
ib 0 --peer
has "$page" 'infiniband_peer_saturated{device="sim0",port="1",counter="link_downed"} 1'

echo "A wait asks the peer in its last reading only."
peer_queries() { forget_requests && check "$@" && requests 'sim0:1:remote'; }
once=$(peer_queries 2 --peer --expect-ports 2)
[ "$once" -gt 0 ] || fail "the peer was not asked"
is "$(peer_queries 2 --peer --expect-ports 2 --wait 3)" "$once"

echo "Another peer's counters are not compared with them."
rule '*:remote:NodeInfo:*' set 12 0002c90000000777
check 0 --peer --since /tmp/baseline
has "$page" 'OK: .*no baseline.*'
no_rules

echo "A description of 64 bytes with quotes, a newline and an escape code stays text."
four_lanes
both_ends set 31 10
# It is a"b\c, a newline, ESC [2J|, a byte that is no UTF-8, and x to the end. A y lies beyond it.
rule '*:NodeDescription:*' set 0 "6122625c630a1b5b324a7cff$(printf '78%.0s' $(seq 52))79"
ib 0 --peer
has "$page" 'infiniband_peer_info{.*peer_name="a\\"b\\\\c\\n \[2J|�x\{52\}",peer_port.*'
check 2 --peer --expect-best-rate
has "$page" 'CRITICAL: sim0/1 to a"b\\c  \[2J/�x\{52\} port 2 at .* healthy.*'
ib 0 --peer --format table --window 10ms
has "$page" '.*\[2J|�x.*'
lacks "$page" "$(printf '\033')"
no_rules

echo "A steady cycle costs the driver 25 calls from sysfs, 7 with datagrams, and 5 more with --peer."
calls() {
	echo 0 | tee "$driver/queries" >"$driver/datagrams"
	"$@" >/dev/null
	echo $(($(cat "$driver/queries") + $(cat "$driver/datagrams")))
}
cycles() { hpc-textfile ib --device-include sim0 --interval 10ms --count "$@"; }
ten_cycles() { echo $(($(calls cycles 12 "$@") - $(calls cycles 2 "$@"))); }
is "$(ten_cycles)" 250
is "$(ten_cycles --source mad)" 70
is "$(ten_cycles --source mad --peer)" 120
wide_errors
is "$(ten_cycles --source mad --peer)" 110
no_rules

echo "It starts no process, and allocates nothing."
strace -f -o /tmp/trace -e trace=process hpc-textfile ib --source mad --peer --interval 10ms --count 3 >/dev/null
is "$(grep -c 'execve(' /tmp/trace)" 1
lacks /tmp/trace 'fork(\|flags=.*SIGCHLD'
LAB_TEST=guest lab --exact datagrams::values_equal_the_tools_and_cost_little >/tmp/test || cat /tmp/test
has /tmp/test 'test result: ok. 1 passed.*'

# node_exporter 1.5 cannot read Soft-RoCE.
rdma link delete rxe0
prometheus-node-exporter --collector.disable-defaults --collector.infiniband \
	--web.listen-address 127.0.0.1:9100 2>/dev/null &
scrape() { wget -q -O /tmp/scraped http://127.0.0.1:9100/metrics; }
await scrape
echo "For comparison, a scrape of node_exporter costs $(calls scrape) calls."
has /tmp/scraped 'node_infiniband_link_downed_total{device="sim0",port="1"} 103'
kill $!
