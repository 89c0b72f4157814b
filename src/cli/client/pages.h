/* pages.h: reads the replies of the routes that give a list in pages. */
#pragma once

#include "base/json_reader.h"
#include "cli/client/client.h"

/* This is more than the deepest value that a server stores nests in OTLP/JSON. */
#define PAGE_DEPTH_MAX 512

/* One page of a list. A zeroed struct stands before the first page. */
typedef struct {
    slice contents; /* The JSON of the member that was asked for, until the client's next request. */
    uint64_t count; /* The member "count", or 0. */
    bool more;      /* The member "more". */
    buffer cursor;  /* Asks for the next page. It is empty after the last. */
    bool warned;    /* The user has been told that a reply was partial, or need not be. */
} reply_page;

/* Replaces `page` with the one after it, whose contents are in the member named `member`. The last of the parameters
 * must be "cursor", which this sets. The first partial reply is noted on standard error. */
bool page_get_next(client *c, const char *path, client_param *params, size_t count, const char *member,
                   reply_page *page, error *err);
static inline void page_free(reply_page *page) { buffer_free(&page->cursor); }

/* Skips the rest of the value that jr_read has begun, and returns the whole of its JSON. */
slice page_take_json(json_reader *r, jr_token begun);
