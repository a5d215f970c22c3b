#!/bin/bash
# Puts hpc-textfile into the initramfs: dracut --add hpc-textfile
# shellcheck disable=SC2154 # dracut sets $moddir

check() {
	require_binaries hpc-textfile || return 1
	# Only when asked for.
	return 255
}

depends() {
	# From dracut-ng 108 the queue is a module. An older dracut refuses a name that it does not know.
	[[ ! -d $(dracut_module_path initqueue) ]] || echo initqueue
}

install() {
	inst_multiple hpc-textfile mkdir
	inst_multiple -o /etc/default/hpc-textfile
	# While the root file system is awaited, which may be for the very link that is down.
	inst_hook initqueue/settled 90 "$moddir/hpc-textfile.sh"
	inst_hook cleanup 90 "$moddir/hpc-textfile.sh"
	dracut_need_initqueue
}
