/*
 * A made-up ConnectX adapter for the real mstlink, as a library for LD_PRELOAD. adapter.rs fills its folder.
 *
 * The tool's paths in /sys and its lock files lead into the folder that FAKEHCA names. There:
 *
 *   reg/NAME   is the reply to a register or command. A file of one byte is an error status.
 *   log        gets a line for each command.
 *   state      is the adapter's memory. Its first eight bytes are the two locks, which outlive a killed tool.
 *   hold       keeps a command waiting, with both locks taken, for as long as it exists. `held` then appears.
 *   lockdown   makes each write to the configuration space fail, as the kernel's lockdown does.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

/* The vendor's capability in the configuration space, which is a window on the spaces below. */
enum { SPACE = 0xc4, TICKET = 0xc8, GATE = 0xcc, ADDRESS = 0xd0, DATA = 0xd4 };
enum { DEVICE_SPACE = 2, COMMAND_SPACE = 3, LOCK_SPACE = 0xa };
enum { MAILBOX = 0x100000, MAILBOX_SIZE = 0x1000, HEADER_SIZE = 20 };
enum { ACCESS_REGISTER = 0x9001, PDDR = 0x5031, PPCNT = 0x5008 };

static struct {
	uint32_t gate, command_lock, ticket, space, address, data, control;
	uint8_t mailbox[MAILBOX_SIZE];
} *adapter;
static int config = -1;

static const char *inside(const char *name)
{
	static char path[PATH_MAX];
	snprintf(path, sizeof path, "%s/%s", getenv("FAKEHCA"), name);
	return path;
}

static const char *redirected(const char *path)
{
	static const char *const starts[] = { "/sys/", "/proc/bus", "/dev/", "/tmp/mstflint_lockfiles" };
	for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
		if (!strncmp(path, starts[i], strlen(starts[i])) && strcmp(path, "/dev/null"))
			return inside(path);
	return path;
}

static int exists(const char *name)
{
	return !REAL(access)(inside(name), F_OK);
}

static void note(const char *file, const char *kind, const char *name)
{
	FILE *log = REAL(fopen)(inside(file), "a");
	fprintf(log, "%s %s\n", kind, name);
	fclose(log);
}

static size_t load(const char *name, void *buffer, size_t size)
{
	char path[64];
	snprintf(path, sizeof path, "reg/%s", name);
	FILE *file = REAL(fopen)(inside(path), "r");
	if (!file)
		return 0;
	size = fread(buffer, 1, size, file);
	fclose(file);
	return size;
}

static void access_register(void)
{
	uint8_t reply[MAILBOX_SIZE - HEADER_SIZE] = { 0 };
	uint8_t *header = adapter->mailbox, *contents = header + HEADER_SIZE;
	unsigned id = header[4] << 8 | header[5];
	char name[16];

	if (id == PDDR || id == PPCNT)
		snprintf(name, sizeof name, "%04x.%02x", id, id == PDDR ? contents[7] : contents[3] & 0x3f);
	else
		snprintf(name, sizeof name, "%04x", id);
	int clears = id == PPCNT && contents[4] & 0x80;
	note("log", (header[6] & 0x7f) != 1 ? "SET" : clears ? "CLEAR" : "GET", name);
	if (load(name, reply, sizeof reply) == 1) {
		header[2] = reply[0];
		return;
	}
	/* The first eight bytes repeat the request. */
	for (size_t i = 0; i < sizeof reply; i++)
		contents[i] = i < 8 ? contents[i] | reply[i] : reply[i];
	header[6] |= 0x80;
}

static void command(unsigned opcode)
{
	char name[16];

	snprintf(name, sizeof name, "icmd%04x", opcode);
	if (exists("hold"))
		note("held", "in", name);
	while (exists("hold"))
		usleep(10000);
	if (opcode == ACCESS_REGISTER)
		return access_register();
	note("log", "COMMAND", name);
	memset(adapter->mailbox, 0, MAILBOX_SIZE);
	load(name, adapter->mailbox, MAILBOX_SIZE);
}

static void transfer(int is_write)
{
	uint32_t address = adapter->address & 0x3fffffff, data = adapter->data, value = 0;

	if (adapter->space == LOCK_SPACE) {
		if (is_write && (!data || !adapter->command_lock))
			adapter->command_lock = data;
		value = adapter->command_lock;
	} else if (adapter->space == COMMAND_SPACE && address == 0) {
		if (is_write)
			adapter->control = data & ~0xff01u;
		if (is_write && data & 1)
			command(data >> 16);
		value = adapter->control;
	} else if (adapter->space == COMMAND_SPACE && address == 0x1000) {
		value = 0x340; /* the longest command */
	} else if (adapter->space == COMMAND_SPACE && address - MAILBOX < MAILBOX_SIZE) {
		uint32_t *word = (uint32_t *)(adapter->mailbox + address - MAILBOX);
		if (is_write)
			*word = htobe32(data);
		value = be32toh(*word);
	} else if (is_write) {
		note("log", "WRITE", "outside the mailbox");
	} else if (adapter->space == DEVICE_SPACE && address == 0xf0014) {
		load("hwid", &value, sizeof value);
		value = be32toh(value);
	}
	if (!is_write)
		adapter->data = value;
	adapter->address ^= 0x80000000u;
}

ssize_t pread(int fd, void *buffer, size_t size, off_t offset)
{
	uint32_t *value = buffer;

	if (fd != config || size != 4 || offset < SPACE || offset > DATA)
		return REAL(pread)(fd, buffer, size, offset);
	if (offset == SPACE)
		*value = adapter->space | (adapter->space < 0x100) << 29;
	else if (offset == TICKET)
		*value = __sync_add_and_fetch(&adapter->ticket, 1);
	else
		*value = offset == GATE ? adapter->gate : offset == ADDRESS ? adapter->address : adapter->data;
	return size;
}

ssize_t pwrite(int fd, const void *buffer, size_t size, off_t offset)
{
	static int is_locked_down = -1;

	if (fd != config)
		return REAL(pwrite)(fd, buffer, size, offset);
	if (is_locked_down < 0)
		is_locked_down = exists("lockdown");
	if (is_locked_down) {
		errno = EPERM;
		return -1;
	}
	uint32_t value = *(const uint32_t *)buffer;
	if (offset == SPACE)
		adapter->space = value & 0xffff;
	else if (offset == GATE && !value)
		adapter->gate = 0;
	else if (offset == GATE)
		__sync_bool_compare_and_swap(&adapter->gate, 0, value);
	else if (offset == DATA)
		adapter->data = value;
	else if (offset == ADDRESS) {
		adapter->address = value;
		transfer(value >> 31);
	}
	return size;
}

int open(const char *path, int flags, ...)
{
	va_list rest;
	va_start(rest, flags);
	int fd = REAL(open)(redirected(path), flags, va_arg(rest, int));
	va_end(rest);

	const char *name = strrchr(path, '/');
	if (fd >= 0 && name && !strcmp(name, "/config") && flags & O_RDWR) {
		int state = REAL(open)(inside("state"), O_RDWR | O_CREAT, 0600);
		if (ftruncate(state, sizeof *adapter))
			abort();
		adapter = mmap(NULL, sizeof *adapter, PROT_READ | PROT_WRITE, MAP_SHARED, state, 0);
		close(state);
		config = fd;
	}
	return fd;
}

FILE *fopen(const char *path, const char *mode) { return REAL(fopen)(redirected(path), mode); }
DIR *opendir(const char *path) { return REAL(opendir)(redirected(path)); }
int access(const char *path, int mode) { return REAL(access)(redirected(path), mode); }
int mkdir(const char *path, mode_t mode) { return REAL(mkdir)(redirected(path), mode); }
ssize_t readlink(const char *path, char *text, size_t size) { return REAL(readlink)(redirected(path), text, size); }

__typeof__(open64) open64 __attribute__((alias("open")));
__typeof__(fopen64) fopen64 __attribute__((alias("fopen")));
__typeof__(pread64) pread64 __attribute__((alias("pread")));
__typeof__(pwrite64) pwrite64 __attribute__((alias("pwrite")));
