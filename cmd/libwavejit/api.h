#pragma once

#include <stdbool.h>
#include <stdint.h>

enum api_function { API_OPEN, API_LOAD, API_COMPILE, API_FIND, API_LAUNCH, API_TOTAL, API_EVICT, API_RELEASE };

// Puts a handler of SIGINT in front of the program's, and reports whether the program has one.
bool sigint_watch(void);

// Gives the program its handler back.
void sigint_unwatch(void);

// Not zero if a signal has come since sigint_watch, until sigint_unwatch.
extern uint32_t sigint_seen;

// Returns after the next signal that is seen.
void sigint_await(void);
