/* pages.h: reads the replies of the routes that give a list in pages. */
#pragma once

#include "base/json_reader.h"
#include "cli/client/client.h"

/* Past what the deepest value that a server stores comes to in OTLP/JSON. */
#define PAGE_DEPTH_MAX 512

/* Zero is the place before the first page. */
typedef struct {
    slice contents; /* The JSON of the member that was asked for, until the client's next request. */
    uint64_t count; /* The member "count", or 0. */
    bool more;      /* The member "more". */
    buffer cursor;  /* Empty after the last page. */
    bool warned;
} reply_page;

/* Gets the page after this one. The last of the parameters is "cursor", which this sets. The first reply
 * that is not whole is remarked on, on standard error. */
bool page_get_next(client *c, const char *path, client_param *params, size_t count, const char *member,
                   reply_page *page, error *err);
static inline void page_free(reply_page *page) { buffer_free(&page->cursor); }

/* Takes the rest of the value that jr_read has begun, and returns the whole of its JSON. */
slice page_take_json(json_reader *r, jr_token begun);
