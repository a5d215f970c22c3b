# shellcheck shell=sh
unit=hpc-textfile-cables.service
file=/run/hpc-textfile/hpc_cables.prom
node=/run/node
adapter=$node/0000:18:00.0
locks() { od -An -N8 -tx4 $adapter/state | sed 's/0*//g; s/[0-9a-f]\+/held/g' | xargs; }
has_ended() { ! kill -0 "$(tail -n 1 $node/starts)" 2>/dev/null; }
has /proc/1/comm systemd

# The adapter is made up, so this script tries on one of QEMU's devices what the tool does on a real one.
cp -a /srv/node $node
cat >/usr/bin/mlxlink <<'END'
#!/bin/sh
set -e
config=/sys/bus/pci/devices/0000:00:00.0/config
[ "$(/busybox cat $config | /busybox wc -c)" = 256 ]
printf '\0' | /busybox dd of=$config bs=1 seek=60 conv=notrunc 2>/dev/null
: >/tmp/shared-with-other-tools
! (: >/etc/escaped) 2>/dev/null || exit 1
echo $$ >>/run/node/starts
FAKEHCA=/run/node/$2 LD_PRELOAD=/srv/node/fakehca.so exec mstlink "$@"
END
chmod +x /usr/bin/mlxlink
mkdir -p /etc/systemd/system/$unit.d
printf '[Service]\nReadWritePaths=%s\n' $node >/etc/systemd/system/$unit.d/adapter.conf
options() { echo "CABLES_OPTIONS=\"--sysfs $node --state-dir /run/hpc-textfile $*\"" >/etc/default/hpc-textfile; }
systemctl daemon-reload

echo "The timer runs the real tool in the sandbox."
options --timeout 10m
systemctl start hpc-textfile-cables.timer
await test -f $file
has $file 'infiniband_cable_info{.*"MT0000FAKE00".*} 1'
has $file 'hpc_textfile_collect_errors{.*} 0'
[ -e /tmp/shared-with-other-tools ] || fail "its lock files are private"
systemctl stop hpc-textfile-cables.timer $unit
systemd-analyze security --threshold=45 $unit | grep Overall
systemd-analyze security --threshold=45 $unit >/dev/null

echo "A stop waits for the tool. If that wait times out, the tool lives on, and no second one starts."
echo TimeoutStopSec=1s >>/etc/systemd/system/$unit.d/adapter.conf
systemctl daemon-reload
: >$adapter/hold
: >$node/starts
systemctl start --no-block $unit
await test -e $adapter/held
systemctl stop $unit
is "$(locks)" "held held"
options --timeout 1
! systemctl start $unit 2>/dev/null || fail "a run succeeded beside the tool"
is "$(wc -l <$node/starts)" 1
! has_ended || fail "the tool was killed"

echo "It then finishes its command, and frees the locks."
rm $adapter/hold
await has_ended
is "$(locks)" ""

echo "The unit can be started again."
options --device-include none
systemctl start $unit
has $file 'hpc_textfile_collect_success{.*} 1'
