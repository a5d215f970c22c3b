# shellcheck shell=sh
unit=hpc-textfile-wait.service
is_in() { [ "$(systemctl is-active "$1")" = "$2" ]; }

echo "At boot, slurmd and the network file systems wait for a port that is in INIT."
await pidof hpc-textfile
sleep 3
is "$(systemctl is-active $unit slurmd remote-fs-pre.target | xargs)" "activating inactive inactive"
echo '4: ACTIVE' >/srv/class/infiniband/late/ports/1/state
await is_in slurmd active
await is_in remote-fs-pre.target active
await sh -c "journalctl -u $unit | grep -q 'OK: 1 of 1 port healthy'"
journalctl -b >/tmp/journal
lacks /tmp/journal 'ordering cycle'

echo "If the link stays down, the unit fails and stops nothing."
systemctl stop $unit slurmd
echo '1: DOWN' >/srv/class/infiniband/late/ports/1/state
echo IB_WAIT=1 >>/etc/default/hpc-textfile
systemctl start --no-block $unit slurmd
await is_in $unit failed
await is_in slurmd active

# The test compares these with the words that we find in the same files.
for file in /srv/settings/*; do
	# shellcheck disable=SC2016 # systemd expands it.
	printf '[Service]\nType=oneshot\nEnvironmentFile=%s\nExecStart=/bin/sh /srv/show $IB_OPTIONS\n' "$file" \
		>"/run/systemd/system/words-${file##*/}.service"
done
printf '%s\n' "printf '%s\\0' first \"\$@\" >/tmp/words" >/srv/show
systemctl daemon-reload
for file in /srv/settings/*; do
	rm -f /tmp/words
	systemctl start "words-${file##*/}.service"
	echo "words of ${file##*/}: $(od -An -v -tu1 /tmp/words | xargs)"
done
