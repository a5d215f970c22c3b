/*
 * The floor: opens, reads and closes files, and renames one output. It knows their names
 * beforehand (files.h, written by compare.rs), and parses and formats nothing.
 *
 *   floor OUTPUT            opens each directory once, and its files from there
 *   floor OUTPUT resident   keeps the files open, and reads them every 10 ms
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* The first file of each directory names that directory. */
static const struct {
	const char *directory, *name;
} files[] = {
#include "files.h"
};

static char values[1 << 16];

#define COUNT (sizeof files / sizeof *files)

/* The files must be opened in their order. */
static int open_file(size_t index)
{
	static int directory = -1;

	if (files[index].directory) {
		close(directory);
		directory = open(files[index].directory, O_PATH);
	}
	return openat(directory, files[index].name, O_RDONLY);
}

static int publish(const char *path, size_t length)
{
	int output = open("floor.tmp", O_WRONLY | O_CREAT | O_TRUNC, 0644);

	return write(output, values, length) < 0 || close(output) || rename("floor.tmp", path);
}

static int resident(const char *path)
{
	static int kept[COUNT];
	struct timespec tick;

	for (size_t i = 0; i < COUNT; i++)
		kept[i] = open_file(i);
	for (;;) {
		size_t used = 0;

		for (size_t i = 0; i < COUNT; i++) {
			ssize_t length = pread(kept[i], values + used, 256, 0);
			if (length < 0)
				return 1;
			used += length;
		}
		if (publish(path, used))
			return 1;
		clock_gettime(CLOCK_MONOTONIC, &tick);
		usleep(10000 - tick.tv_nsec / 1000 % 10000);
	}
}

int main(int argc, char **argv)
{
	size_t used = 0;

	if (argc > 2 && !strcmp(argv[2], "resident"))
		return resident(argv[1]);
	for (size_t i = 0; i < COUNT; i++) {
		int file = open_file(i);
		ssize_t length = read(file, values + used, 256);
		if (length < 0)
			return 1;
		used += length;
		close(file);
	}
	return publish(argv[1], used);
}
