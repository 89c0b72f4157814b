#include "http/client/url.h"

#include <curl/curl.h>

static bool get_part(CURLU *url, CURLUPart part, char **out) { return curl_url_get(url, part, out, 0) == CURLUE_OK; }
static bool remove_part(CURLU *url, CURLUPart part) { return curl_url_set(url, part, NULL, 0) == CURLUE_OK; }

static bool has_part(CURLU *url, CURLUPart part) {
    char *text = NULL;
    bool found = get_part(url, part, &text);
    curl_free(text);
    return found;
}

static bool read_parts(CURLU *url, http_url *out) {
    if (!get_part(url, CURLUPART_URL, &out->whole) || !get_part(url, CURLUPART_HOST, &out->host)) return false;
    slice whole = slice_of(out->whole);
    out->is_http = slice_starts_with(whole, SLICE("http://")) || slice_starts_with(whole, SLICE("https://"));
    out->has_query_or_fragment = has_part(url, CURLUPART_QUERY) || has_part(url, CURLUPART_FRAGMENT);
    if (!remove_part(url, CURLUPART_PASSWORD) || !get_part(url, CURLUPART_URL, &out->without_password)) return false;
    return remove_part(url, CURLUPART_USER) && get_part(url, CURLUPART_URL, &out->without_credentials);
}

bool http_url_parse(const char *text, bool guesses_scheme, http_url *out) {
    *out = (http_url){0};
    CURLU *url = curl_url();
    if (!url) return false;
    unsigned flags = guesses_scheme ? CURLU_GUESS_SCHEME : 0;
    bool ok = curl_url_set(url, CURLUPART_URL, text, flags) == CURLUE_OK && read_parts(url, out);
    curl_url_cleanup(url);
    if (!ok) http_url_free(out);
    return ok;
}

void http_url_free(http_url *url) {
    curl_free(url->whole);
    curl_free(url->without_password);
    curl_free(url->without_credentials);
    curl_free(url->host);
    *url = (http_url){0};
}

void http_url_put_escaped(buffer *out, slice text) {
    static const char digits[] = "0123456789ABCDEF";
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (ascii_is_alphanumeric(c) || c == '-' || c == '.' || c == '_' || c == '~') {
            buffer_byte(out, c);
        } else {
            const char escape[] = {'%', digits[(uint8_t)c >> 4], digits[(uint8_t)c & 0xf]};
            buffer_write(out, escape, sizeof escape);
        }
    }
}
