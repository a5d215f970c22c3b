// SPDX-License-Identifier: MIT OR Apache-2.0
/*
 * The firmware and the cable of one simhca.c adapter: passes its requests to ibsim.
 *
 *   relay SOCKET NODE DEVICE RULES LOG [no-qp0] [grh-required] [P_KEY...]
 *
 * The adapter DEVICE is ibsim's node NODE for as long as this runs. Every request has a key,
 *
 *   DEVICE:PORT:WHO:ATTRIBUTE:SELECT        such as sim0:1:remote:PortCounters:2
 *
 * WHO is local-sysfs, local-umad or remote. SELECT is PortSelect for counters, else the attribute
 * modifier. LOG gets "KEY METHOD LID P_KEY REQUEST REPLY" in hex, with "-" for no reply.
 * Lines added to RULES hold from the next request on. Each is "clear", or "TIMES GLOB ACTION",
 * where TIMES is -1 for always, and all that match the key are applied in order:
 *
 *   drop             no reply; a sysfs read fails
 *   delay MS         a late reply; a sysfs read blocks
 *   status HEX       the reply has this status
 *   set OFFSET HEX   overwrites bytes of the reply. 0 starts the attribute, -64 the datagram.
 */
#include <endian.h>
#include <err.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "simhca.h"

/* Offsets in a datagram. */
enum { CLASS = 1, METHOD = 3, STATUS = 4, HOP_POINTER = 6, HOPS = 7, TID = 8, ATTRIBUTE = 16,
       MODIFIER = 20, DR_LIDS = 32, DATA = 64, PORT_SELECT = 65, MAD = 256 };
enum { SUBNET = 0x01, DIRECTED = 0x81, PERFORMANCE = 0x04, PERMISSIVE = 0xffff };
enum { NODE_INFO = 0x11, PORT_INFO = 0x15, PORT_COUNTERS = 0x12 };

static const struct attribute { uint8_t class, id; const char *name; } attributes[] = {
	{ SUBNET, 0x10, "NodeDescription" },
	{ SUBNET, NODE_INFO, "NodeInfo" },
	{ SUBNET, PORT_INFO, "PortInfo" },
	{ PERFORMANCE, 0x01, "ClassPortInfo" },
	{ PERFORMANCE, PORT_COUNTERS, "PortCounters" },
	{ PERFORMANCE, 0x1d, "PortCountersExtended" },
	{ 0, 0, "Other" },
};

static struct rule { int times; char glob[128], action[16], first[16], hex[2 * MAD + 1]; } rules[64];
static unsigned rule_count;
static struct sim_adapter adapter = { .pkeys = { 0xffff } };
static int control, fabric;
static uint32_t client;

static unsigned get16(const uint8_t *at) { return at[0] << 8 | at[1]; }
static void put16(uint8_t *at, unsigned value) { at[0] = value >> 8, at[1] = value; }

/* Binds or connects to one of ibsim's abstract names, which include their final NUL. */
static void address(int (*use)(int, const struct sockaddr *, socklen_t), int fd, const char *format, ...)
{
	struct sockaddr_un name = { .sun_family = AF_UNIX };
	va_list arguments;

	va_start(arguments, format);
	int length = vsnprintf(name.sun_path + 1, sizeof name.sun_path - 1, format, arguments);
	va_end(arguments);
	if (use(fd, (struct sockaddr *)&name, offsetof(struct sockaddr_un, sun_path) + length + 2))
		err(1, "socket %s", name.sun_path + 1);
}

/* ibsim's control message is 20 words: magic, client, operation, length, then the arguments. */
static void attach(const char *base, const char *node)
{
	uint32_t words[20] = { 0xdeadbeef, 0, 1, 44, getpid() };

	control = socket(AF_UNIX, SOCK_DGRAM, 0);
	fabric = socket(AF_UNIX, SOCK_DGRAM, 0);
	address(bind, control, "%s:ctl%d", base, getpid());
	address(bind, fabric, "%s:in%d", base, getpid());
	address(connect, control, "%s:ctl", base);
	snprintf((char *)&words[7], 32, "%s", node);
	if (write(control, words, sizeof words) < 0 || read(control, words, sizeof words) < 0 || !words[2])
		errx(1, "ibsim refuses node %s", node);
	client = words[4];
	address(connect, fabric, "%s:out%u", base, client);
}

/* ibsim has ten places for clients, and does not notice one that leaves. */
static void detach(int signal)
{
	uint32_t words[20] = { 0xdeadbeef, client, 2 };

	_exit(write(control, words, sizeof words) < 0 || read(control, words, sizeof words) < 0);
}

/* Replaces a request with its reply. ibsim reports a loss at once, so this never waits long. */
static bool exchange(uint8_t *mad, unsigned lid)
{
	uint32_t qp = htobe32((mad[CLASS] & 0x7f) != SUBNET);
	struct { uint32_t to, from, to_qp, from_qp, lost; uint64_t length; uint8_t mad[MAD]; } packet = {
		htobe16(lid), lid == PERMISSIVE ? PERMISSIVE : 0, qp, qp, 0, htobe64(MAD), { 0 }
	};

	/* ibsim would say nothing at all to these. */
	if (mad[0] != 1 || mad[2] > 2 || mad[METHOD] == 7 || mad[METHOD] & 0x80 ||
	    (mad[CLASS] == DIRECTED && (mad[STATUS] & 0x80 || memcmp(mad + DR_LIDS, "\xff\xff\xff\xff", 4))))
		return false;
	memcpy(packet.mad, mad, MAD);
	/* ibsim expects the hop pointer as it was before the kernel advanced it. */
	if (mad[CLASS] == DIRECTED)
		packet.mad[HOP_POINTER] = 0;
	if (write(fabric, &packet, sizeof packet) < 0 || read(fabric, &packet, sizeof packet) < 0)
		err(1, "ibsim");
	if (packet.lost || !(packet.mad[METHOD] & 0x80))
		return false;
	/* ibsim keeps its client's number in the transaction id. */
	memcpy(packet.mad + TID, mad + TID, 8);
	if (mad[CLASS] == DIRECTED)
		packet.mad[HOP_POINTER] = mad[HOP_POINTER];
	memcpy(mad, packet.mad, MAD);
	return true;
}

/* An attribute of our own node. It moves no counter. */
static const uint8_t *own(unsigned id, unsigned port)
{
	static uint8_t mad[MAD];

	memcpy(mad, (uint8_t[MAD]){ 1, DIRECTED, 1, 1, [DR_LIDS] = 255, 255, 255, 255 }, MAD);
	put16(mad + ATTRIBUTE, id);
	mad[MODIFIER + 3] = port;
	if (!exchange(mad, PERMISSIVE))
		errx(1, "our own node does not answer");
	return mad + DATA;
}

static void read_rules(FILE *file)
{
	char line[1024];

	for (clearerr(file); fgets(line, sizeof line, file);) {
		struct rule *r = &rules[rule_count];

		if (!strcmp(line, "clear\n"))
			rule_count = 0;
		else if (sscanf(line, "%d %127s %15s %15s %512s", &r->times, r->glob, r->action, r->first,
				r->hex) < 3 || ++rule_count == sizeof rules / sizeof *rules)
			errx(1, "bad rule, or too many: %s", line);
	}
}

/* Keeps the direction bit of a directed route. */
static void set_status(uint8_t *mad, unsigned status)
{
	put16(mad + STATUS, status | (mad[CLASS] == DIRECTED ? 0x8000 : 0));
}

/* Returns the delay in milliseconds. */
static int apply_rules(const char *key, struct sim_frame *f)
{
	int delay = 0;

	for (struct rule *r = rules; r < rules + rule_count; r++) {
		if (!r->times || fnmatch(r->glob, key, 0))
			continue;
		r->times -= r->times > 0;
		if (!strcmp(r->action, "drop")) {
			f->failed = true;
		} else if (!strcmp(r->action, "delay")) {
			delay += atoi(r->first);
		} else if (!strcmp(r->action, "status")) {
			set_status(f->mad, strtoul(r->first, NULL, 16));
		} else if (!strcmp(r->action, "set")) {
			unsigned at = DATA + atoi(r->first);

			for (const char *hex = r->hex; at < MAD && hex[0] && hex[1]; hex += 2)
				sscanf(hex, "%2hhx", &f->mad[at++]);
		} else {
			errx(1, "no action %s", r->action);
		}
	}
	return delay;
}

static void log_bytes(FILE *log, const uint8_t *mad, char end)
{
	char text[2 * MAD + 1] = "-";

	for (int i = 0; mad && i < 2 * MAD; i++)
		text[i] = "0123456789abcdef"[mad[i / 2] >> (i % 2 ? 0 : 4) & 15];
	fprintf(log, "%s%c", text, end);
}

static int answer(struct sim_frame *f, FILE *log)
{
	const struct attribute *a = attributes;
	uint8_t request[MAD], *mad = f->mad;
	bool directed = mad[CLASS] == DIRECTED, counters = mad[CLASS] == PERFORMANCE;
	unsigned own_lid = get16(own(PORT_INFO, f->port) + 16);
	unsigned lid = !f->call ? f->lid : directed ? PERMISSIVE : own_lid;
	unsigned pkey = f->pkey_index < SIM_PKEYS ? adapter.pkeys[f->pkey_index] : 0;
	bool local = directed ? !mad[HOPS] : lid == own_lid;
	char key[160];

	memcpy(request, mad, MAD);
	while (a->class && (a->class != (mad[CLASS] & 0x7f) || a->id != get16(mad + ATTRIBUTE)))
		a++;
	snprintf(key, sizeof key, "%s:%u:%s:%s:%u", adapter.name, f->port,
		 f->for_sysfs ? "local-sysfs" : local ? "local-umad" : "remote", a->name,
		 counters ? mad[PORT_SELECT] : mad[MODIFIER + 3]);

	/* To ibsim we are always port 1. */
	if (local && !counters && get16(mad + ATTRIBUTE) == PORT_INFO && !mad[MODIFIER + 3])
		mad[MODIFIER + 3] = f->port;
	/* Every port of the fabric is in the default partition alone. QP0 knows no partitions. */
	f->failed = (f->qp && (pkey & 0x7fff) != 0x7fff) || !exchange(mad, lid);
	if (f->failed && f->for_sysfs && counters) {
		/* ibsim cannot be asked about a port that has no route. */
		f->failed = false;
		if (a->id == 0x01)
			put16(mad + DATA + 2, 0x200);
	}
	memcpy(mad + ATTRIBUTE, request + ATTRIBUTE, 8);
	if (local && !counters && (a->id == NODE_INFO || a->id == PORT_INFO))
		mad[DATA + (a->id == NODE_INFO ? 36 : 28)] = f->port;

	int delay = apply_rules(key, f);
	fprintf(log, "%s %02x %04x %04x ", key, request[METHOD], lid, pkey);
	log_bytes(log, request, ' ');
	log_bytes(log, f->failed ? NULL : mad, '\n');
	fflush(log);
	return delay;
}

int main(int count, char **words)
{
	static char line[2048];
	struct sim_frame f;

	if (count < 6)
		errx(2, "usage: relay SOCKET NODE DEVICE RULES LOG [no-qp0] [grh-required] [P_KEY...]");
	FILE *rule_file = fopen(words[4], "r"), *log = fopen(words[5], "a");
	int device = open("/dev/simhca", O_RDWR);
	if (!rule_file || !log || device < 0)
		err(1, "open");
	/* One write for each line, since relays share the log. */
	setvbuf(log, line, _IOFBF, sizeof line);
	for (int i = 6, keys = 0; i < count; i++) {
		if (!strcmp(words[i], "no-qp0"))
			adapter.no_qp0 = true;
		else if (!strcmp(words[i], "grh-required"))
			adapter.grh_required = true;
		else if (keys < SIM_PKEYS)
			adapter.pkeys[keys++] = strtoul(words[i], NULL, 16);
	}

	attach(words[1], words[2]);
	signal(SIGTERM, detach);
	signal(SIGCHLD, SIG_IGN);
	const uint8_t *node = own(NODE_INFO, 0);
	adapter.ports = node[3];
	memcpy(&adapter.guid, node + 12, 8);
	snprintf(adapter.name, sizeof adapter.name, "%s", words[3]);
	if (write(device, &adapter, sizeof adapter) < 0)
		err(1, "plug");

	while (read(device, &f, sizeof f) > 0) {
		read_rules(rule_file);
		int delay = answer(&f, log);

		/* A child sends a late reply, so that later ones can overtake it. */
		if ((f.failed && !f.call) || (delay && fork()))
			continue;
		if (delay)
			usleep(delay * 1000);
		if (write(device, &f, sizeof f) < 0)
			err(1, "reply");
		if (delay)
			_exit(0);
	}
	err(1, "read");
}
