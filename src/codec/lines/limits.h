/* limits.h: the bounds on what is taken from one line. docs/logs.md states them. A line that is past one is still
 * stored whole. */
#pragma once

#include "model/limits.h"

/* Arrays and objects inside each other, with the line's own object. */
#define LINE_DEPTH_MAX LIMIT_VALUE_DEPTH
/* This leaves space on a record for the attributes of an exception, and for those that a sender adds. */
#define LINE_FIELDS_MAX 4000
/* Past LINE_FIELDS_MAX, this many more are taken if they may be a part of the record, such as its level. */
#define LINE_PARTS_MAX 32
/* Past these, nested objects stay maps, so that a wide or deep one cannot multiply the size of its keys. */
#define LINE_FLAT_FIELDS_MAX 1024
#define LINE_FLAT_KEY_MAX_BYTES 256
/* How far into a line of text its header is looked for. */
#define LINE_HEADER_MAX_BYTES 256
/* JSON that ends early is taken to have been cut for its length if it is this long. Docker cuts lines here. */
#define LINE_CUT_MIN_BYTES (16 * KIB)
/* How much of a body is read. The JVM's longest stacks are a tenth of this. */
#define LINE_BODY_MAX_BYTES MIB
