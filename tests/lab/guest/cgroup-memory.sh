# shellcheck shell=sh
insmod /mockhca.ko
for number in $(seq 18); do
	ip link add "dummy$number" type dummy
	rdma link add "rxe$number" type rxe netdev "dummy$number"
done
mount -t cgroup2 none /sys/fs/cgroup
echo +memory >/sys/fs/cgroup/cgroup.subtree_control
group=/sys/fs/cgroup/collector
mkdir $group

echo "With more open files than 8 mlx5 adapters take, a cgroup is charged less than 6 MiB."
sh -c "echo 0 >$group/cgroup.procs; exec hpc-textfile ib --textfile-dir /tmp --interval 1 --timeout 1m" &
await grep -qx 'infiniband_ports 24' /tmp/hpc_ib.prom
sleep 5
set -- /proc/$!/fd/*
peak=$(($(cat $group/memory.peak) / 1024))
kernel=$(awk '$1 == "kernel" { print $2 / 1024 }' $group/memory.stat)
echo "$# descriptors: $peak KiB at the peak; the kernel holds $kernel KiB"
[ $# -ge 480 ] || fail "too few files are open"
[ "$peak" -lt 6144 ] || fail "the charge is too high"
