// Graphs for tests that expect them to be sound. Any error is printed and ends the process.
#pragma once

#include "frontend/frontend.h"

void require(bool succeeded, const Diag *diag);
void require_sound(Graph *graph);

Graph *graph_from_text(Arena *arena, const char *text, Mode mode);

// An empty graph, ready for the builders of ir/build.h.
Graph *graph_by_hand(Arena *arena);
