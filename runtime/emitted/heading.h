#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#define PRIMITIVE static __attribute__((unused))
#pragma GCC diagnostic ignored "-Wpsabi"
