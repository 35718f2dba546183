#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#define PRIMITIVE static __attribute__((unused))
#define RUNTIME PRIMITIVE
#pragma GCC diagnostic ignored "-Wpsabi"
