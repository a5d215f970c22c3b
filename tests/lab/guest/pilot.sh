# shellcheck shell=sh disable=SC2154 # adapters.sh sets the variables
# The script for a pilot site, with the real tools, on an InfiniBand port beside a RoCE one.

unpacked=/tmp/hpc-textfile-pilot

# pilot STATUS FLAG...: leaves the report in $page, and the archive's files in $unpacked.
pilot() {
	expected=$1
	shift
	rm -rf /tmp/pilot.tar.gz $unpacked
	forget_requests
	exits "$expected" /usr/bin/python3 /bin/hpc-textfile-pilot --output /tmp/pilot.tar.gz --timeout 120 "$@"
	cat "$page"
	tar -xzf /tmp/pilot.tar.gz -C /tmp
}

# all_agree TITLE COUNT
all_agree() { has "$page" "  $1: $2 of $2 agree"; }

# The second byte of a request is its class. The driver's own queries for sysfs stay in the adapter.
subnet_queries() { tail -n +$((seen + 1)) /tmp/wire | grep -v :local-sysfs: | cut -d' ' -f5 | grep -c '^01[08]1' || :; }

hostname cn4711.example.org
plug sim0 node1
fill node1 1 100
fill switch 2 200

echo "Each source agrees with each reader on all 21 counters, and is timed."
pilot 0
for source in sysfs perfquery mad; do
	all_agree "--source $source with perfquery" 21
	has "$page" "  --source $source: [0-9.]* ms at first, .*"
done
all_agree '--source perfquery with sysfs' 21
all_agree '--source mad with sysfs' 21
has "$page" '  --source sysfs with ibstat: 1[0-9] of 1[0-9] agree'

echo "ethtool's answer for the RoCE port's interface is saved."
is "$(cat $unpacked/link/ethtool-rxe0-1.txt)" "$(ethtool -S dummy0 2>&1)"

echo "No subnet query was sent, and nothing left the port."
is "$(subnet_queries)" 0
is "$(requests sim0:1:remote:)" 0
was_asked sim0:1:local-umad:PortCounters || fail "the wire shows no query at all"

echo "The archive reads back with the node's values."
# Queries count as traffic, so those counters have moved on.
steady() { grep '^infiniband_' | grep -v 'identity_info\|_data_\|_packets_'; }
hpc-textfile ib --sysfs $unpacked/sys >/tmp/read-back
is "$(steady </tmp/read-back)" "$(hpc-textfile ib | steady)"
has /tmp/read-back 'infiniband_symbol_error_total{device="sim0",port="1"} 101'
has /tmp/read-back 'infiniband_port_data_transmitted_bytes_total{device="sim0",port="1"} 4560000000.....'
is "$(grep identity_info /tmp/read-back)" "$(grep identity_info $unpacked/sysfs/ib.prom)"
hpc-textfile ib --input $unpacked/mad/before/perfquery-sim0-1.txt >/tmp/read-back
has /tmp/read-back 'infiniband_symbol_error_total{device="lid-11",port="1"} 101'

echo "A counter on which sysfs and the port differ is reported, and so is the far end when asked."
rule 'sim0:1:local-sysfs:PortCounters:*' set 4 0309
rule '*:NodeDescription:*' set 0 6c65616630372d736563726574000000
pilot 1 --peer
has "$page" '    sim0/1 symbol_error_total: we have 777, not 101'
has "$page" '    sim0/1 symbol_error_total: we have 101, not 777'
has "$page" 'DISAGREE: 3 of .*'
all_agree '--peer with smpquery' 2
all_agree '--peer with perfquery' 13
[ "$(subnet_queries)" -gt 0 ] || fail "a subnet query would not be seen"

echo "The archive has neither the node's nor the switch's name or GUID."
has $unpacked/peer/ib.prom 'infiniband_peer_info{.*peer_guid="0x02.*",peer_name="description-.*'
zcat /tmp/pilot.tar.gz | tr -d ':\0' >/tmp/bytes
mac=$(tr -d : </sys/class/net/dummy0/address)
lacks /tmp/bytes "cn4711\|example\|leaf07\|0002c9\|${mac#??????}\([^0-9]\|$\)"
