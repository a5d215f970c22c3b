# shellcheck shell=sh
file=/run/hpc-textfile/hpc_ib.prom
stamp() { grep '^hpc_textfile_collect_timestamp' $file; }
renewed_since() { [ "$(stamp)" != "$1" ]; }
has /proc/1/comm systemd

echo "The timer, enabled in the image, writes and renews the file with the site's options."
await test -f $file
await renewed_since "$(stamp)"
has $file 'infiniband_state_id{device="rxe0",port="1"} 4'
has $file 'infiniband_hw_stat_total{.*"sent_pkts"} 0'
has $file 'infiniband_ports_expected 1'

echo "A sound run logs nothing. The first is not judged, since an emulated boot can starve it."
journalctl -q -u hpc-textfile-ib.service >/tmp/journal
await renewed_since "$(stamp)"
journalctl -q -u hpc-textfile-ib.service | diff /tmp/journal - || fail "a run was logged"

echo "An ordinary user's check knows what the unit has seen, and can neither change nor block that."
as_nobody() { /usr/bin/setpriv --reuid 65534 --regid 65534 --clear-groups "$@"; }
ip link add dummy1 type dummy
ip link set dummy1 up
rdma link add rxe1 type rxe netdev dummy1
await grep -qx 'infiniband_ports_healthy 2' $file
rdma link delete rxe1
for flag in '' --forget ''; do
	! as_nobody hpc-textfile check $flag >/tmp/line || fail "$(cat /tmp/line)"
done
has /tmp/line 'CRITICAL: rxe1/1 missing; 1 of 2 ports healthy.*'
! as_nobody /usr/bin/flock /run/hpc-textfile/history.lock true 2>/dev/null || fail "anyone can hold the lock"
hpc-textfile check --forget
as_nobody hpc-textfile check

echo "The sandbox is tight, yet a Fabric Manager function is recognised."
systemd-analyze security --threshold=30 hpc-textfile-ib.service hpc-textfile-ib-resident.service | grep Overall
systemd-analyze security --threshold=30 hpc-textfile-ib.service >/dev/null
systemd-analyze verify /usr/lib/systemd/system/hpc-textfile-* --man=no >/tmp/findings 2>&1
lacks /tmp/findings hpc-textfile
# A run that is under way would pass for the next one.
systemctl stop hpc-textfile-ib.timer hpc-textfile-ib.service
mkdir -p /srv/class/infiniband/managed/device /srv/class/infiniband/managed/ports/1
(umask 077 && echo SW_MNG >/srv/class/infiniband/managed/device/vpd)
echo 'IB_OPTIONS="--sysfs /srv"' >/etc/default/hpc-textfile
systemctl start hpc-textfile-ib.service
has $file 'infiniband_ports 0'

echo "perfquery reaches a umad device only with the drop-in."
mkdir -p /srv/class/infiniband/plain/ports/1
echo 0x1 >/srv/class/infiniband/plain/ports/1/lid
cat >/usr/sbin/perfquery <<'END'
#!/bin/sh
exec 3<>/dev/infiniband/umad0
printf '# Port extended counters: Lid 1 port 1\nLinkDownedCounter:.7\n'
END
chmod +x /usr/sbin/perfquery
! systemctl start hpc-textfile-ib.service 2>/dev/null || fail "the sandbox has the device"
await sh -c 'journalctl -u hpc-textfile-ib.service | grep -q "plain port 1"'
install -D /usr/share/hpc-textfile/umad.conf -m 644 /etc/systemd/system/hpc-textfile-ib.service.d/umad.conf
systemctl daemon-reload
systemctl start hpc-textfile-ib.service
has $file 'infiniband_link_downed_total{.*} 7'

echo "So do datagrams. This device is Soft-RoCE's, which takes an agent and then refuses the request."
mkdir -p /srv/class/infiniband_mad/umad0
cp /sys/class/infiniband_mad/umad0/dev /sys/class/infiniband_mad/umad0/port /srv/class/infiniband_mad/umad0
echo plain >/srv/class/infiniband_mad/umad0/ibdev
echo 'IB_OPTIONS="--sysfs /srv --source mad --timeout 2"' >/etc/default/hpc-textfile
logs() { journalctl -u hpc-textfile-ib-resident.service | grep -q "$1"; }
systemctl start hpc-textfile-ib-resident.service
await logs 'umad0: No such file'
install -D /usr/share/hpc-textfile/umad.conf -m 644 /etc/systemd/system/hpc-textfile-ib-resident.service.d/umad.conf
systemctl daemon-reload
systemctl restart hpc-textfile-ib-resident.service
await logs 'counters: \(the kernel refuses the request\|no reply\)'
systemctl stop hpc-textfile-ib-resident.service

echo "The Slurm units write their status where there is no Slurm."
for collector in slurmdbd nodes queue scheduler; do
	systemctl start hpc-textfile-$collector.timer
	await grep -qx 'slurm_exporter_collect_error{.*} 1' /run/hpc-textfile/hpc_$collector.prom
done
systemctl start hpc-textfile-jobs.timer
await grep -qx 'slurm_node_jobs 0' /run/hpc-textfile/hpc_jobs.prom

echo "The resident unit renews the file too."
echo IB_INTERVAL=200ms >/etc/default/hpc-textfile
systemctl start hpc-textfile-ib-resident.service
await grep -q rxe0 $file
await renewed_since "$(stamp)"

echo "A restart and a crash leave no gap, and options that are refused leave no file."
resident=hpc-textfile-ib-resident.service
# With this drop-in the unit writes nothing once it has restarted, so only the old file can be there.
printf '[Service]\nExecStart=\nExecStart=/bin/sleep 1000\n' >/etc/systemd/system/$resident.d/mute.conf
systemctl daemon-reload
systemctl try-restart $resident
has $file 'infiniband_state_id{device="rxe0",port="1"} 4'
has_restarted() { systemctl show -p SubState -p NRestarts $resident | grep -q 'auto-restart\|=1'; }
systemctl kill -s KILL --kill-who=main $resident
await has_restarted
has $file 'infiniband_state_id{device="rxe0",port="1"} 4'
echo IB_OPTIONS=--misspelt >/etc/default/hpc-textfile
rm /etc/systemd/system/$resident.d/mute.conf
systemctl daemon-reload
systemctl restart $resident || :
await test ! -e $file

echo "The units write where the exporter's user owns the directory, and read slurm's token."
owned=/var/lib/node_exporter
install -d -m 750 -o 990 -g 990 $owned
install -d -m 700 -o 991 -g 991 /var/spool/slurm
echo SLURM_JWT=a.b.c >/tmp/token
install -m 600 -o 991 -g 991 /tmp/token /var/spool/slurm/token
cat >/etc/default/hpc-textfile <<END
TEXTFILE_DIR=$owned
NODES_OPTIONS="--url http://127.0.0.1:6820 --api-version v0.0.42 --token-file /var/spool/slurm/token"
END
/busybox nc -l -p 6820 -e /busybox sh -c '/busybox sed "/^.$/q" >/tmp/request' &
await grep -qs ':1AA4 ' /proc/net/tcp /proc/net/tcp6
systemctl restart $resident
for collector in slurmdbd nodes queue scheduler jobs; do
	systemctl restart --no-block hpc-textfile-$collector.service
	await test -s $owned/hpc_$collector.prom
done
await grep -q 'X-SLURM-USER-TOKEN: a.b.c' /tmp/request
await grep -q rxe0 $owned/hpc_ib.prom

echo "A stop leaves no file, and the timer's service can write there too."
systemctl stop $resident
[ ! -e $owned/hpc_ib.prom ] || fail "the file outlived a stop"
systemctl start hpc-textfile-ib.service
has $owned/hpc_ib.prom 'infiniband_ports 1'

echo "That gives them no way to write elsewhere."
install -d -m 777 /srv/elsewhere
echo TEXTFILE_DIR=/srv/elsewhere >/etc/default/hpc-textfile
! systemctl start hpc-textfile-ib.service 2>/dev/null || fail "the sandbox is open"
: >/etc/default/hpc-textfile
systemctl start $resident
await test -f $file

echo "Removal stops everything, and leaves no values to be served."
# By its path, or this shell would run its own dpkg.
/usr/bin/dpkg --purge hpc-textfile
systemctl list-units --state=active --no-legend >/tmp/units
lacks /tmp/units hpc-textfile
ls /run /etc/systemd/system/timers.target.wants >/tmp/left
lacks /tmp/left '^hpc'
