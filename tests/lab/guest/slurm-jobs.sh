# shellcheck shell=sh
# A one-node Slurm with real cgroups. Programs that this shell has built in are named by their paths.
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
file=/run/hpc-textfile/hpc_jobs.prom

as() {
	uid=$1
	shift
	/usr/bin/setpriv --reuid="$uid" --regid="$uid" --clear-groups "$@"
}
submit() {
	uid=$1
	shift
	as "$uid" sbatch --parsable --chdir=/ --output=/dev/null --mem=20 "$@"
}
sleepers() { [ "$(/usr/bin/pgrep -xc sleep -U 61001,61003)" = "$1" ]; }

# lists FILE: it has the jobs and owners that squeue has, and no error.
lists() {
	squeue -h -t running -o '%A %U' | sort >/tmp/theirs
	sed -n 's/^slurm_node_job_info{jobid="\(.*\)",uid="\(.*\)"} 1$/\1 \2/p' "$1" | sort | diff /tmp/theirs -
	has "$1" "slurm_node_jobs $(wc -l </tmp/theirs)"
	has "$1" 'hpc_textfile_collect_errors{collector="jobs"} 0'
}
look() { as 65534 hpc-textfile jobs >/tmp/ours; }

hostname node1
echo '127.0.0.1 localhost node1' >/etc/hosts
# Slurm resolves with AI_ADDRCONFIG, which fails if 127.0.0.1 is the only address.
ip address add 127.0.0.2/8 dev lo
for uid in 61001 61003; do
	echo "u$uid:x:$uid:$uid::/:/bin/sh" >>/etc/passwd
	echo "u$uid:x:$uid:" >>/etc/group
done
mkdir -p /var/spool/slurmctld
: >/etc/slurm/cgroup.conf
cat >/etc/slurm/slurm.conf <<'END'
ClusterName=alpha
SlurmctldHost=node1(127.0.0.1)
SlurmUser=root
StateSaveLocation=/var/spool/slurmctld
SlurmdParameters=config_overrides
MessageTimeout=60
MpiDefault=none
MailProg=/bin/true
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0
NodeName=node1 NodeAddr=127.0.0.1 CPUs=8 RealMemory=400
PartitionName=batch Default=YES Nodes=node1
END
systemctl start dbus munge
slurmctld
systemctl start slurmd
await sh -c 'sinfo -h -o %t | grep -x idle'

echo "An ordinary user sees the jobs that squeue lists, and when they started."
look
lists /tmp/ours
before=$(date +%s)
with_step=$(submit 61001 --wrap='srun sleep 3600')
submit 61003 --array=7,8 --wrap="exec bash -c 'exec -a \"slurmstepd: [666.batch]\" sleep 3600'"
await sleepers 3
look
lists /tmp/ours
has /tmp/ours 'slurm_node_jobs 3'
started=$(sed -n "s/^slurm_node_job_start_timestamp_seconds{jobid=\"$with_step\"} //p" /tmp/ours)
# The kernel rounds the time of the boot down, and we round the time since then down.
if [ "$started" -lt $((before - 2)) ] || [ "$started" -gt "$(date +%s)" ]; then fail "started at $started"; fi

echo "A container beside a job's tasks does not change its owner."
/usr/bin/setpriv --reuid=999 /usr/bin/sleep 3600 &
for user in /sys/fs/cgroup/system.slice/*slurmstepd.scope/job_"$with_step"/step_*/user; do
	mkdir "$user/container"
	echo $! >"$user/container/cgroup.procs"
	look
	lists /tmp/ours
done
kill $!
wait $! || :
rmdir /sys/fs/cgroup/system.slice/*slurmstepd.scope/job_*/step_*/user/container

echo "The packaged unit sees them too, and it follows a job that ends."
systemctl start hpc-textfile-jobs.service
lists $file
scancel "$with_step"
await sh -c "[ -z \"\$(squeue -h -j $with_step)\" ]"
systemctl start hpc-textfile-jobs.service
lists $file
has $file 'slurm_node_jobs 2'

echo "Under a SLUID, a user's process with slurmstepd's title is not believed, and root's is."
step=$(echo /sys/fs/cgroup/system.slice/*slurmstepd.scope)/sA59MAPWF01Q00/step_0/slurm
mkdir -p "$step"
/usr/bin/pgrep -x sleep -U 61003 | head -n 1 >"$step/cgroup.procs"
look 2>/dev/null
lacks /tmp/ours 'jobid="666"'
has /tmp/ours 'hpc_textfile_collect_errors{collector="jobs"} 1'
bash -c 'exec -a "slurmstepd: [777.0]" /usr/bin/sleep 3600' &
echo $! >"$step/cgroup.procs"
await grep -q '^slurmstepd' /proc/$!/cmdline
look
has /tmp/ours 'slurm_node_job_info{jobid="777",uid=""} 1'

echo "A scope that a user has made is not believed, and a container that sees no Slurm does not say 0."
mkdir -p /sys/fs/cgroup/delegated
chown 61003 /sys/fs/cgroup/delegated
as 61003 mkdir -p /sys/fs/cgroup/delegated/slurmstepd.scope/job_666
look 2>/tmp/said
lacks /tmp/ours 'jobid="666"'
has /tmp/said ".*slurmstepd.scope: root does not own it.*"
rmdir /sys/fs/cgroup/delegated/slurmstepd.scope/job_666 /sys/fs/cgroup/delegated/slurmstepd.scope
status=0
/usr/bin/unshare --mount sh -c 'mount --bind /sys/fs/cgroup/delegated /sys/fs/cgroup && hpc-textfile jobs' \
	>/tmp/ours 2>/tmp/said || status=$?
is $status 1
lacks /tmp/ours '^slurm_node_jobs'
has /tmp/said ".*only a container's cgroups.*"

echo "hidepid is noticed."
mount -o remount,hidepid=2 /proc
look 2>/tmp/said
has /tmp/said '.*hidepid.*'
mount -o remount,hidepid=0 /proc

echo "The other units reach Slurm from their sandbox, and a token for nodes --url does not reach them."
echo SLURM_JWT=not.a.token >>/etc/default/hpc-textfile
systemctl start hpc-textfile-queue.service hpc-textfile-scheduler.service
has /run/hpc-textfile/hpc_queue.prom 'slurm_queue_running 2'
has /run/hpc-textfile/hpc_scheduler.prom 'slurm_scheduler_jobs_started_total 3'
