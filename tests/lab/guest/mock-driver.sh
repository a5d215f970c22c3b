# shellcheck shell=sh
insmod /mockhca.ko
knob=/sys/module/mockhca/parameters
file=/tmp/hpc_ib.prom

echo "The kernel's three layouts of counters/ are told apart."
echo 4294967295 >$knob/traffic
echo 255 >$knob/errors
hpc-textfile ib >$file
has $file 'infiniband_ports 6'
has $file 'infiniband_port_data_received_bytes_total{device="mock_switch",port="0"} 17179869180'
has $file 'infiniband_saturated{device="mock_basic".*"port_rcv_data"} 1'
has $file 'infiniband_saturated{device="mock_ext",port="2".*"link_downed"} 1'
lacks $file 'saturated{device="mock_ext".*port_rcv_data'
lacks $file 'saturated.*symbol_error'

echo "Each file costs the driver one call: 21 counters, state, phys_state, rate and lid."
echo 0 >$knob/queries
hpc-textfile ib --device-include mock_switch >$file
has $knob/queries 25

echo "A sysfs mounted in another network namespace is recognised, and the host's restores the counters."
mkdir /host
mount --bind /sys /host
cat >/container <<'END'
mount -t sysfs sysfs /sys
hpc-textfile ib >/tmp/inside 2>/tmp/message
echo $? >/tmp/status
hpc-textfile ib --device-include rxe0 >/dev/null 2>/tmp/remark
hpc-textfile ib --sysfs /host >/tmp/restored
END
unshare -n -m sh /container
has /tmp/status 1
has /tmp/message ".*mock_basic port 1: perfquery.*umad.*host's /sys.*--sysfs"
has /tmp/remark ".*no port has counters.*--sysfs"
has /tmp/inside 'infiniband_state_id{device="mock_basic",port="1"} 4'
lacks /tmp/inside '_total{'
has /tmp/restored 'infiniband_link_downed_total{device="mock_basic",port="1"} 255'
has /tmp/restored 'infiniband_hw_stat_total{device="rxe0".*"sent_pkts"} 0'

echo "A driver that fails costs its counters, until it recovers."
hpc-textfile ib --device-include 'mock_basic|rxe0' --textfile-dir /tmp --interval 100ms --timeout 2 2>/tmp/log &
resident=$!
echo 1 >$knob/fail
await grep -qx 'hpc_textfile_collect_errors{.*} 17' $file
lacks $file 'link_downed_total'
echo 0 >$knob/fail
await grep -qx 'hpc_textfile_collect_errors{.*} 0' $file

echo "A driver that blocks costs its counters and one thread, until it returns."
echo 20000 >$knob/delay_ms
await grep -qx 'hpc_textfile_collect_success{.*} 0' $file
has $file 'infiniband_state_id{device="rxe0".*} 4'
sleep 1
has $file 'infiniband_state_id{device="mock_basic".*} 4'
lacks $file '_total{device="mock_basic'
has /proc/$resident/status 'Threads:.4'

echo "The reader of a single run is done while the run's thread is still stuck."
mkfifo /tmp/pipe
hpc-textfile ib --device-include 'mock_noietf|rxe0' --timeout 1 >/tmp/pipe 2>&1 &
cat /tmp/pipe >/tmp/once
await grep -qx 'Threads:.2' /proc/$!/status
has /tmp/once '.*mock_noietf: no answer.*'
has /tmp/once 'infiniband_state_id{device="rxe0".*} 4'

echo 0 >$knob/delay_ms
await grep -qx 'infiniband_link_downed_total{device="mock_basic".*} 255' $file
await grep -qx 'Threads:.3' /proc/$resident/status
