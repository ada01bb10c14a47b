// Takes its signal stack away after the first call, and then has signals arrive during calls.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "wavejit_api.h"

static void *pester(void *thread) {
	while (!pthread_kill(*(pthread_t *)thread, SIGURG)) usleep(100);
	return NULL;
}

int main(void) {
	static char room[64 << 10];
	static pthread_t self, other;
	self = pthread_self();
	sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL);
	if (wavejit_open("{}", NULL)) return 1;
	sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
	if (wavejit_open("{}", NULL)) return 1;
	pthread_create(&other, NULL, pester, &self);
	for (int i = 0; i < 20; i++)
		if (wavejit_open("{}", NULL)) return 1;
	puts("survived");
}
