/* split.h: makes two export requests of one that is too large. */
#pragma once

#include "base/buffer.h"
#include "model/signal.h"

/* Appends the earlier rows of a protobuf request to `halves[0]` and the later ones to `halves[1]`, each with its
 * resource, scope and metric. If the request has only one row, it returns false and the halves are not to be used. */
bool otlp_split(signal_kind signal, slice request, buffer halves[static 2]);
