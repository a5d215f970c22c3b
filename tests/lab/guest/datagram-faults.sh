# shellcheck shell=sh disable=SC2154 # adapters.sh sets the variables
# Each fault costs only its own values, and its message names the port, the cause and a remedy.

own_errors='infiniband_symbol_error_total{device="sim0",port="1"} 101'
own_traffic='infiniband_port_data_received_bytes_total{device="sim0",port="1"} [0-9]*'
peer_errors='infiniband_peer_symbol_error_total{device="sim0",port="1"}'
peer_info='infiniband_peer_info{device="sim0",port="1",.*'

says() { has "$log" "hpc-textfile: $1" && is "$(wc -l <"$log")" 1; }
own_port_is_whole() {
	has "$page" "$own_errors"
	has "$page" "$own_traffic"
	has "$page" 'infiniband_ports_healthy 1'
	has "$page" 'hpc_textfile_collect_success{.*} 1'
}

plug sim0 node1
fill node1 1 100
fill switch 2 200
four_lanes

echo "A query to our own port that is lost is sent again."
rule_times 1 '*:local-umad:PortCounters:*' drop
ib 0 --source mad
own_port_is_whole

echo "Narrow traffic counters never stand in for wide ones that got no reply."
rule '*:local-umad:PortCountersExtended:*' drop
ib 0 --source mad --timeout 3
has "$page" "$own_errors"
lacks "$page" 'port_data_\|packets_'
errors_are 8
says 'sim0 port 1: cannot read its counters: no reply; check the link.*'

echo "A port that answers nothing fails the cycle, and keeps its link state."
rule '*:local-umad:*' drop
ib 1 --source mad --timeout 2
has "$page" 'infiniband_ports_healthy 1'
lacks "$page" '_total{'
says 'sim0 port 1: cannot read its counters: no reply.*'
no_rules
four_lanes

echo "A reply with a status, or about another port or attribute, is no value."
# costs_peer_counters MESSAGE ACTION...
costs_peer_counters() {
	message=$1
	shift
	rule_times "$tries" '*:remote:PortCounters:*' "$@"
	forget_requests
	ib 0 --source mad --peer --timeout 4
	own_port_is_whole
	has "$page" "$peer_info"
	has "$page" 'infiniband_best_rate_bytes_per_second{.*} 25000000000'
	lacks "$page" 'peer_.*_total'
	errors_are 1
	says "sim0 port 1: cannot read its peer's counters: $message"
	is "$(requests sim0:1:remote:PortCounters:)" "$tries"
}
tries=1
costs_peer_counters '.*busy; .*' status 1
costs_peer_counters '.*redirects.*; .*perfquery.*' status 2
costs_peer_counters '.*status 0x1c; .*' status 1c
costs_peer_counters '.*garbled; .*' set 1 03
costs_peer_counters '.*garbled; .*' set -48 001d
tries=2
costs_peer_counters 'no reply; .*' drop
rule_times 1 '*:local-umad:PortCounters:*' status 1
ib 0 --source mad
has "$page" "$own_traffic"
lacks "$page" symbol_error
errors_are 13
says 'sim0 port 1: cannot read its counters: .*busy; .*'

echo "A late reply is not taken for the answer to the next query."
# The first query is given up after 3 s. Its reply then comes during the wait for the second one's.
rule '*:local-umad:PortCountersExtended:*' delay 3300
rule '*:local-umad:PortCounters:*' delay 1000
ib 0 --source mad --timeout 9
has "$page" "$own_errors"
lacks "$page" 'port_data_\|packets_'
no_rules
four_lanes

echo "Nor is one that the reply to its own repeat has overtaken."
rule_times 1 '*:local-umad:PortCountersExtended:*' delay 1500
rule_times 1 '*:local-umad:PortCounters:*' delay 900
ib 0 --source mad
own_port_is_whole
errors_are 0

echo "Nor is a late reply taken for the answer in a later cycle."
# The first request and its two repeats get a value that the port never has.
for action in 'set 4 0309' 'delay 1500'; do rule_times 3 '*:local-umad:PortCounters:*' "$action"; done
ib 0 --source mad --timeout 2 --interval 50ms --count 40
has "$page" "$own_errors"
lacks "$page" 'symbol_error_total{.*} 777'
has "$log" '.*no reply.*'

echo "If our own port's rates cannot be read, only the best rate is lost."
rule '*:local-umad:PortInfo:*' drop
forget_requests
ib 0 --source mad --peer --interval 10ms --count 5
has "$page" "$peer_errors 201"
lacks "$page" best_rate
is "$(requests sim0:1:local-umad:PortInfo:)" 3
has "$log" '.*sim0 port 1: cannot read its best rate: no reply.*'
no_rules
four_lanes

echo "A silent peer is asked once, and costs the port neither values nor health."
rule '*:remote:*' drop
forget_requests
ib 0 --source mad --peer --timeout 2 --interval 10ms --count 5
is "$(requests sim0:1:remote:)" 1
own_port_is_whole
lacks "$page" 'peer_\|collect_success{.*} 0\|collect_errors{.*} 0'
says 'sim0 port 1: cannot read its peer: no reply.*M_Key.*'
check 0 --peer --expect-best-rate --timeout 2
has "$page" 'OK: 1 of 1 port healthy; sim0/1 without a best rate to check; .*M_Key.*'

echo "It is asked again when the link changes, but not when our counters are cleared."
resident --peer --timeout 2
await grep -q M_Key "$log"
forget_requests
set_counter node1 1 LinkDownedCounter 0
shows 'infiniband_link_downed_total{.*} 0'
is "$(requests sim0:1:remote:)" 0
no_rules
four_lanes
set_counter node1 1 LinkDownedCounter 104
shows "$peer_errors 201"
stop

echo "One lost reply of a peer that has answered costs a single run nothing."
both_ends set 31 10
for query in NodeDescription:0 PortInfo:0 PortInfo:2 PortCounters:2; do
	rule_times 1 "*:remote:$query" drop
	ib 0 --peer --expect-ports 1 --expect-best-rate
	has "$page" 'infiniband_check_status 2'
	has "$page" "$peer_errors 201"
	errors_are 0
done

echo "Two silent cycles cost their counters, three start a rest, and a degraded link stays CRITICAL."
hpc-textfile ib --device-include sim0 --peer --timeout 4 --interval 100ms --expect-ports 1 --expect-best-rate \
	>/tmp/pages 2>"$log" &
await grep -qx "$peer_errors 201" /tmp/pages
# Each cycle tries twice.
rule_times 4 '*:remote:NodeInfo:*' drop
await grep -q 'its peer: no reply; ' "$log"
set_counter switch 2 SymbolErrorCounter 202
await grep -qx "$peer_errors 202" /tmp/pages
lacks "$log" M_Key
rule '*:remote:NodeInfo:*' drop
await grep -q M_Key "$log"
kill $!
wait $!
is "$(grep ^infiniband_check_status /tmp/pages | sort -u)" 'infiniband_check_status 2'
set_counter switch 2 SymbolErrorCounter 201
no_rules
four_lanes

echo "A cycle that leaves little time does not make a slow peer pass for a silent one."
rule_times 1 '*:local-sysfs:PortCounters:*' delay 3650
rule_times 1 '*:remote:NodeInfo:*' delay 190
resident --peer --timeout 4
shows "$peer_errors 201"
stop
lacks "$log" M_Key

echo "A peer that names a port without a cable is not believed."
for port in 00 ff; do
	rule_times 1 '*:remote:NodeInfo:*' set 36 $port
	ib 0 --peer
	lacks "$page" 'peer_\|best_rate'
	says 'sim0 port 1: cannot read its peer: .*garbled; .*'
done

echo "Our own counters never pass for those of a peer that has our LID."
rule_times 1 '*:remote:PortInfo:0' set 16 000b
ib 0 --peer
has "$page" "$peer_info"
lacks "$page" 'peer_.*_total'
says "sim0 port 1: cannot read its peer's counters: .*no LID of its own; .*"

echo "A driver that blocks in a subnet query costs the port neither values nor health."
rule_times 1 '*:local-umad:PortInfo:*' delay 5000
ib 1 --peer --timeout 4 --expect-ports 1
has "$page" "$own_errors"
has "$page" 'infiniband_check_status 0'
lacks "$page" infiniband_problem
says '.*sim0: no answer for its peers.*--peer'

echo "A peer that is an adapter has its LID on the port, and a new LID is followed at once."
fill node2 1 20
fill half 1 30
rule '*:remote:NodeInfo:*' set 2 01
rule '*:remote:NodeInfo:*' set 36 01
rule '*:remote:PortInfo:1' set 16 000c
resident --peer
shows "$peer_errors 21"
has "$page" 'infiniband_peer_info{.*peer_port="1",peer_type="adapter"} 1'
rule '*:remote:PortInfo:1' set 16 001f
shows "$peer_errors 31"
rule '*:remote:PortInfo:1' set 16 0000
await grep -q 'no LID of its own; check the subnet manager' "$log"
lacks "$page" 'peer_.*_total'
stop
no_rules

echo "After the cable is moved, no page mixes the two peers."
fill switch 7 40
hpc-textfile ib --device-include sim0 --peer --timeout 2 --interval 100ms >/tmp/pages 2>"$log" &
await grep -qx "$peer_errors 201" /tmp/pages
sim 'Unlink "node1"'
await grep -qx 'infiniband_state_id{.*} 1' /tmp/pages
sim 'Link "node1"[1] "switch"[7]'
await grep -qx "$peer_errors 41" /tmp/pages
kill $!
wait $!
awk -F '[" ]' '/^infiniband_peer_info/ { port = $10 } /^infiniband_peer_symbol/ { print port, $NF }' /tmp/pages | uniq >/tmp/pairs
is "$(xargs </tmp/pairs)" '2 201 7 41'

echo "A user who may not open the device is told so."
mkdir -p /etc
echo 'nobody:x:65534:65534::/:/bin/sh' >/etc/passwd
chmod 755 /
as_nobody() { su nobody -c "hpc-textfile ib --device-include sim0 $*"; }
exits 1 as_nobody --source mad
says 'sim0 port 1: cannot read its counters: /dev/infiniband/umad1: Permission denied; run as root.*'
exits 0 as_nobody --peer
own_port_is_whole
says 'sim0 port 1: cannot read its peer: .*Permission denied.*'

echo "Another port's device under the right name is refused."
plug sim1 node2
mount --bind /dev/infiniband/umad2 /dev/infiniband/umad1
ib 1 --source mad
lacks "$page" '_total{device="sim0"'
says 'sim0 port 1: .*umad1: No such device; .*'
umount /dev/infiniband/umad1

echo "One adapter's silent peer costs the other adapter nothing."
rule 'sim0:*:remote:*' drop
ib 0 --peer --timeout 4
has "$page" 'infiniband_ports_healthy 2'
has "$page" 'infiniband_peer_info{device="sim1".*'
no_rules

echo "Our own port is asked at its new LID at once."
resident --source mad --device-include sim1
shows 'infiniband_port_info{.*lid="0xc".*'
sim 'Baselid "node2"[1] 44'
set_counter node2 1 PortRcvErrors 444
shows 'infiniband_port_errors_received_total{.*} 444'
has "$page" 'infiniband_port_info{.*lid="0x2c".*'
stop
sim 'Baselid "node2"[1] 12'

echo "The counters of a node that has just been given our LID never pass for ours."
# The LID file says 11, which is node1's, until fw_ver is read. That is between the LID and the counters.
port=/sys/class/infiniband/sim1/ports/1
mkfifo /tmp/fw_ver
echo 0xb >/tmp/lid
mount --bind /tmp/fw_ver $port/../../fw_ver
mount --bind /tmp/lid $port/lid
(echo 0xc >/tmp/lid && echo 1.0) >/tmp/fw_ver &
forget_requests
ib 1 --source mad --device-include sim1 --timeout 60
was_asked sim1:1:remote:PortCounters: || fail "node1 was not asked"
lacks "$page" '_total{'
says 'sim1 port 1: cannot read its counters: the LID may have changed.*'
umount $port/../../fw_ver $port/lid

echo "A port that stops being a full member stops asking its peer."
resident --peer --device-include sim0
shows "$peer_errors 41"
echo 0x7fff >/tmp/limited
mount --bind /tmp/limited /sys/class/infiniband/sim0/ports/1/pkeys/0
await grep -q 'full member' "$log"
forget_requests
await was_asked sim0:1:local-sysfs:PortCounters:
is "$(requests sim0:1:remote:)" 0
umount /sys/class/infiniband/sim0/ports/1/pkeys/0
shows "$peer_errors 41"
stop

echo "An adapter that is removed during a wait costs the other one nothing."
rule 'sim1:*:remote:*' drop
forget_requests
(await was_asked sim1:1:remote: && unplug sim1) &
ib 0 --peer
wait $!
has "$page" "$peer_errors 41"
says 'sim1 port 1: cannot read its peer: umad: .*removed.*'
no_rules

echo "A limited member reads itself with the right P_Key, and sends its peer nothing."
plug sim1 node2 8001 7fff
forget_requests
ib 0 --source mad --peer
has "$page" 'infiniband_symbol_error_total{device="sim1",port="1"} 21'
is "$(requests 'sim1:1:\(remote:\|local-umad:PortInfo\)')" 0
says 'sim1 port 1: cannot read its peer: .*full member.*; .*'
unplug sim1

echo "A port without QP0 has its counters, and no peer."
plug sim1 node2 no-qp0
ib 0 --source mad --peer
has "$page" 'infiniband_symbol_error_total{device="sim1",port="1"} 21'
lacks "$page" 'peer_.*sim1'
errors_are 0
says 'sim1 port 1: cannot read its peer: .*QP0.*; .*'

echo "A port on which the kernel demands a GRH names that as the cause, and keeps its sysfs counters."
unplug sim1
plug sim1 node2 grh-required
exits 1 hpc-textfile ib --device-include sim1 --source mad
says 'sim1 port 1: cannot read its counters: the kernel refuses.*; .*GRH.*/sys.*'
exits 0 hpc-textfile ib --device-include sim1 --peer
has "$page" 'infiniband_symbol_error_total{device="sim1",port="1"} 21'
says 'sim1 port 1: cannot read its peer: the kernel refuses.*GRH.*'
unplug sim1

echo "A resident process lets ib_umad be unloaded, and says that it is missing."
resident --source mad
shows "$own_errors"
await rmmod ib_umad
await grep -q 'sim0 port 1: .*load ib_umad' "$log"
stop
