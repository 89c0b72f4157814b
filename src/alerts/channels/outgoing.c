#include "alerts/channels/outgoing.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void outgoing_free(outgoing_message *message) {
    buffer_free(&message->url);
    buffer_free(&message->body);
    buffer_free(&message->headers);
}

void outgoing_add_header(outgoing_message *message, const char *format, ...) {
    char *line;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&line, format, args);
    va_end(args);
    if (length < 0) {
        message->headers.failed = true;
        return;
    }
    buffer_write(&message->headers, line, (size_t)length + 1);
    free(line);
}

url_parts outgoing_split_url(slice url) {
    url = slice_head(url, slice_find(url, 0, SLICE("#")));
    size_t query_at = MIN(slice_find(url, 0, SLICE("?")), url.len);
    slice place = slice_head(url, query_at);
    size_t path_at = slice_find(place, slice_find(place, 0, SLICE("://")) + 3, SLICE("/"));
    return (url_parts){
        .origin = slice_head(place, path_at),
        .path = slice_tail(place, path_at),
        .query = slice_tail(url, query_at + 1),
    };
}
