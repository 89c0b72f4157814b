#include "alerts/channels/outgoing.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void outgoing_free(outgoing_message *p) {
    buffer_free(&p->url);
    buffer_free(&p->body);
    buffer_free(&p->headers);
}

void outgoing_add_header(outgoing_message *p, const char *format, ...) {
    char *line;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&line, format, args);
    va_end(args);
    if (length < 0) {
        p->headers.failed = true;
        return;
    }
    buffer_write(&p->headers, line, (size_t)length + 1);
    free(line);
}

url_parts outgoing_split_url(slice url) {
    url = slice_head(url, slice_find(url, 0, SLICE("#")));
    size_t query_at = MIN(slice_find(url, 0, SLICE("?")), url.len);
    slice place = slice_head(url, query_at);
    size_t path_at = slice_find(place, slice_find(place, 0, SLICE("://")) + 3, SLICE("/"));
    return (url_parts){slice_head(place, path_at), slice_tail(place, path_at), slice_tail(url, query_at + 1)};
}
