// The models that a target is compared with the interpreter on: those in compiler/, with each
// optimizer and in inference, and random ones.
#pragma once

#include "frontend/frontend.h"
#include "tests/support/results.h"

typedef struct {
    const char *text;
    Mode mode;
    long turn;           // for what takes turns from case to case; a file's cases have 0, 1, 2, 3
    bool may_be_fragile; // nobody chose its numbers with care
} Case;

Compiled *case_compile(Arena *arena, const Case *c, const Variant *variant);

// Runs in a process of its own. What it writes to standard error is shown if it fails.
typedef bool CaseTest(const Case *c, const Results *expected);

// Without arguments, runs all cases. Otherwise they are FILE.model, or SEED [LAST].
int cases_main(CaseTest *test, long random_models, int argc, char **argv);
