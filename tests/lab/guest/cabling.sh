# shellcheck shell=sh
# Runs /checks.sh beside a simulated fabric, to which it can cable adapters with real umad devices.
insmod /simhca.ko
LAB_TOPOLOGY=/topology fabric.sh /tmp/fabric sh /checks.sh
dmesg >/tmp/kernel-log
lacks /tmp/kernel-log 'WARNING:\|BUG:\|Oops'

echo "Every request on the wire was a Get."
cut -d' ' -f2 /tmp/wire | sort -u >/tmp/methods
is "$(cat /tmp/methods)" 01
