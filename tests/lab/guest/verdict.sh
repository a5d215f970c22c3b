# shellcheck shell=sh
# says STATUS PATTERN [FLAG...]: check exits with that status, and its line matches.
says() {
	status=0 expected=$1 pattern=$2
	shift 2
	hpc-textfile check "$@" >/tmp/line || status=$?
	cat /tmp/line
	[ $status = "$expected" ] && grep -q "$pattern" /tmp/line
}

echo "A Soft-RoCE port that loses its carrier is critical, even beside a sound one."
ip link add dummy1 type dummy
ip link set dummy1 up
# A real driver starts without a carrier, so the kernel counts the first one.
echo 0 >/sys/class/net/dummy1/carrier
echo 1 >/sys/class/net/dummy1/carrier
rdma link add rxe1 type rxe netdev dummy1
await says 0 '^OK: 2 of 2 ports healthy'
echo 0 >/sys/class/net/dummy1/carrier
await says 2 '^CRITICAL: rxe1/1 DOWN (no carrier); 1 of 2'
echo "The interface shows that without a history too."
says 2 '^CRITICAL: rxe1/1 DOWN (no carrier)' --state-dir /fresh
echo 1 >/sys/class/net/dummy1/carrier
await says 0 '^OK: 2 of 2 ports healthy'
rdma link delete rxe1
says 2 '^CRITICAL: rxe1/1 missing'
says 0 '^OK: 1 of 1 port healthy' --forget

echo "A bond's dead member is named."
echo 100 >/sys/class/net/bond0/bonding/miimon
for member in eth0 eth1; do
	ip link add $member type dummy
	echo +$member >/sys/class/net/bond0/bonding/slaves
done
ip link set bond0 up
rdma link add rxe_bond type rxe netdev bond0
await says 0 '^OK: 2 of 2 ports healthy'
echo 0 >/sys/class/net/eth1/carrier
await says 1 '^WARNING: rxe_bond/1 bond member eth1 is down'
echo 1 >/sys/class/net/eth1/carrier
await says 0 '^OK: 2 of 2 ports healthy'

echo "Adapters that are removed are critical, though the other ports are sound."
insmod /mockhca.ko errors=0
# The mock adapters have no verbs devices, which is a fault only if others have.
mount -t tmpfs tmpfs /sys/class/infiniband_verbs
hpc-textfile ib >/tmp/metrics
has /tmp/metrics 'infiniband_check_status 0'
rmmod mockhca
says 2 '^CRITICAL: .*mock_basic/1.* missing'

echo "A full and a read-only directory hide nothing."
mkdir /small
mount -t tmpfs -o size=16k tmpfs /small
chmod 755 /small
cp /run/hpc-textfile/history /small
cat /dev/zero >/small/filler 2>/dev/null || :
rdma dev set rxe0 name renamed
says 2 'mock_basic/1.* missing.*not saved in /small: No space' --state-dir /small
mount -o remount,ro /small
says 2 'mock_basic/1.* missing.*not saved in /small: Read-only' --state-dir /small

echo "They are sound again after the driver has been loaded."
insmod /mockhca.ko errors=0
says 0 '^OK: 5 of 5 ports healthy'
