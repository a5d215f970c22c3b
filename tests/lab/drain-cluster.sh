#!/bin/bash
# Runs a command beside a private slurmctld, whose nodes have one program as all three hooks.
#
#   tests/lab/drain-cluster.sh DIR COMMAND...
#
# The nodes are n1 to n$LAB_NODES. The command writes DIR/hook and starts each slurmd itself, so that
# it can also end one. `scontrol reboot` makes the file DIR/reboot.NODE. It needs root.
# LAB_SLURM names the root of another Debian, whose Slurm is then used. LAB_SETTINGS is added to slurm.conf.
set -eu
export PATH=$PATH:/usr/sbin:/sbin
[ $$ = 1 ] || exec unshare --net --uts --mount --pid --fork --mount-proc --kill-child "$0" "$@"
lab=$1 nodes=${LAB_NODES:-12}
shift
mkdir -p "$lab"/{state,spool}

ip link set lo up
ip address add 127.0.0.2/8 dev lo
hostname lab
echo '127.0.0.1 localhost lab' >"$lab/hosts"
mount --bind "$lab/hosts" /etc/hosts

# slurmd does not tell this program its node, so the command sets LAB_NODE for slurmd. Slurm 26.05 does not pass that on.
cat >"$lab/reboot" <<END
#!/bin/sh
touch "$lab/reboot.\${LAB_NODE:-\$(sed -zn s/^LAB_NODE=//p /proc/\$PPID/environ)}"
END
printf '#!/bin/sh\n' >"$lab/hook"
chmod +x "$lab/reboot" "$lab/hook"
if [ -n "${LAB_SLURM:-}" ]; then
	mount --bind "$LAB_SLURM/usr" /usr
	echo CgroupPlugin=disabled >"$lab/cgroup.conf"
else
	echo CgroupPlugin=cgroup/v1 >"$lab/cgroup.conf"
fi
export SLURM_CONF=$lab/slurm.conf
cat >"$SLURM_CONF" <<END
AuthInfo=socket=$lab/munge.sock
SlurmUser=root
ClusterName=lab
SlurmctldHost=lab(127.0.0.1)
StateSaveLocation=$lab/state
SlurmctldPidFile=$lab/state/pid
SlurmdPidFile=$lab/spool/%n.pid
SlurmdSpoolDir=$lab/spool/%n
SlurmdParameters=config_overrides
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
RebootProgram=$lab/reboot
ResumeTimeout=600
SlurmdTimeout=0
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=2
HealthCheckProgram=$lab/hook
HealthCheckInterval=${LAB_INTERVAL:-2}
Prolog=$lab/hook
Epilog=$lab/hook
NodeName=n[1-$nodes] NodeHostname=lab NodeAddr=127.0.0.1 Port=[17001-$((17000 + nodes))] CPUs=2
PartitionName=all Default=YES Nodes=ALL
${LAB_SETTINGS:-}
END

head -c 128 /dev/urandom >"$lab/munge.key"
chmod 600 "$lab/munge.key"
munged -F --force --key-file="$lab/munge.key" --socket="$lab/munge.sock" --pid-file="$lab/munged.pid" \
	--seed-file="$lab/munged.seed" >"$lab/munged.log" 2>&1 &
await() {
	for _ in $(seq 600); do
		! "$@" >/dev/null 2>&1 || return 0
		sleep 0.1
	done
	tail "$lab"/*.log >&2
	return 1
}
await test -S "$lab/munge.sock"
slurmctld -D -i >"$lab/slurmctld.log" 2>&1 &
await sinfo
"$@"
