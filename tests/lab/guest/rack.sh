# shellcheck shell=sh
# Plugs in the four rails of each node of rack.rs in turn, and prints what the node says.

for host in n1 n2 n3 n4 n5 n6 n7; do
	no_rules
	rule '*:PortInfo:*' set 29 021f02
	if [ $host = n6 ]; then
		rule 'mlx5_0:*:PortInfo:*' set 31 10
		rule 'mlx5_2:1:local*:PortInfo:*' set 32 72
	fi
	for rail in 0 1 2 3; do plug mlx5_$rail $host-$rail; done
	set -- --state-dir /tmp/$host --device-exclude rxe0 --peer --timeout 60 --hostname $host
	hpc-textfile check "$@" --plan /plan.csv | sed "s/^/$host: /"
	hpc-textfile ib "$@" --format csv | sed 's/^/csv: /'
	if [ $host = n1 ]; then
		hpc-textfile ib "$@" --format csv >/tmp/own.csv
		hpc-textfile check "$@" --plan /tmp/own.csv | sed 's/^/own: /'
		cut -d, -f1-4,6 /plan.csv >/tmp/names.csv
		hpc-textfile check "$@" --plan /tmp/names.csv | sed 's/^/names: /'
	elif [ $host = n2 ]; then
		hpc-textfile ib "$@" --plan /plan.csv --format table --window 10ms | sed 's/^/table: /'
		hpc-textfile ib "$@" --plan /plan.csv | grep '^infiniband_problem' | sed 's/^/metrics: /'
	fi
	for rail in 0 1 2 3; do unplug mlx5_$rail; done
done
