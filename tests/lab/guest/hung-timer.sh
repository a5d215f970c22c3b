# shellcheck shell=sh
file=/run/hpc-textfile/hpc_ib.prom
hang=/sys/module/mockhca/parameters/hang
# A process whose other thread is stuck shows as a zombie.
stuck() { grep -l '^Name:.hpc-textfile' /proc/[0-9]*/status 2>/dev/null | xargs -r grep -l '^State:.Z' 2>/dev/null | wc -l; }
stuck_are() { [ "$(stuck)" = "$1" ]; }
stamp() { grep '^hpc_textfile_collect_timestamp' $file; }

insmod /mockhca.ko
await grep -q 'link_downed_total{device="mock_basic"' $file

echo "Counters that hang cost one process, and the next run still has the link state."
echo 1 >$hang
await stuck_are 1
await sh -c "grep -q '^hpc_textfile_collect_duration_seconds.* [0-4][. ]' $file"
has $file 'infiniband_state_id{device="mock_basic".*} 4'
has $file 'infiniband_problem{device="mock_basic",problem="no_answer"} 1'

echo "An adapter that hangs altogether costs a second process, and no more."
echo 2 >$hang
await stuck_are 2
for _ in $(seq 65); do
	stamp
	sleep 1
done | uniq >/tmp/stamps
[ "$(wc -l </tmp/stamps)" -ge 4 ] || fail "too few renewals: $(cat /tmp/stamps)"
await stuck_are 2
has $file 'infiniband_link_downed_total{device="mock_ext",port="1"} 3'
has $file 'hpc_textfile_collect_success{.*} 0'

echo "Once it answers again it is read again, and nothing is left behind."
echo 0 >$hang
await grep -qx 'hpc_textfile_collect_success{.*} 1' $file
await stuck_are 0
ls /run/hpc-textfile >/tmp/left
lacks /tmp/left stuck

echo "Slurm's hook returns, and frees its lock, although a thread of it is stuck in the driver."
systemctl stop hpc-textfile-ib.timer hpc-textfile-ib.service
printf '%s\n' 'CHECK_OPTIONS="--timeout 2 --expect-ports 99"' 'DRAIN_OPTIONS="--wait 0"' >/tmp/settings
echo 2 >$hang
for _ in 1 2; do
	HPC_TEXTFILE_SETTINGS=/tmp/settings SLURMD_NODENAME=n1 hpc-textfile-drain 2>&1 | cat >/tmp/said
	has /tmp/said '.*mock_basic gave no answer in time.*'
	[ "$(stuck)" -gt 0 ] || fail "no thread is stuck"
done
flock -n /run/hpc-textfile/slurm/n1/lock true || fail "the lock is still held"
echo 0 >$hang
await stuck_are 0
