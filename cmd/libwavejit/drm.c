//go:build linux

// Answers the queries that AMD SMI puts to a card through libdrm. The card is an ordinary file, which
// holds the answers: see runtime/internal/driver/drm.go.

#define _GNU_SOURCE
#include <errno.h>
#include <linux/ioctl.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "interpose.h"

static const char magic[8] = "wavejit\n";

// The layout of drm_version.
struct version {
	int major, minor, patch;
	struct text {
		size_t length;
		char *bytes;
	} name, date, description;
};

// The beginning of drm_amdgpu_info.
struct query {
	char *answer;
	uint32_t room, number;
};

static bool is_card(int fd) {
	char head[sizeof magic];
	return pread(fd, head, sizeof head, 0) == sizeof head && !memcmp(head, magic, sizeof head);
}

static void put_text(struct text *out, const char *text) {
	size_t length = strlen(text);
	if (out->bytes) memcpy(out->bytes, text, length < out->length ? length : out->length);
	out->length = length;
}

static int tell_version(struct version *v) {
	v->major = 3, v->minor = v->patch = 0;
	put_text(&v->name, "amdgpu");
	put_text(&v->date, "0");
	put_text(&v->description, "AMD GPU emulated by wavejit");
	return 0;
}

static int answer(int fd, const struct query *q) {
	struct { uint32_t number, length; } head;
	for (off_t at = sizeof magic; pread(fd, &head, sizeof head, at) == sizeof head; at += sizeof head + head.length) {
		if (head.number != q->number) continue;
		memset(q->answer, 0, q->room);
		return pread(fd, q->answer, head.length < q->room ? head.length : q->room, at + sizeof head) < 0 ? -1 : 0;
	}
	errno = EINVAL;
	return -1;
}

INTERPOSE(int, ioctl, int fd, unsigned long request, void *argument) {
	enum { drm = 'd', get_version = 0, amdgpu_info = 0x45 };
	int result = NEXT(ioctl)(fd, request, argument);
	if (result == 0 || _IOC_TYPE(request) != drm || errno != ENOTTY) return result;
	if (argument && is_card(fd)) {
		if (_IOC_NR(request) == get_version) return tell_version(argument);
		if (_IOC_NR(request) == amdgpu_info) return answer(fd, argument);
	}
	errno = ENOTTY;
	return result;
}
