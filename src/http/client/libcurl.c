#include "http/client/libcurl.h"

#include <pthread.h>
#include <stdlib.h>

static void initialise(void) { curl_global_init(CURL_GLOBAL_DEFAULT); }

CURL *libcurl_create_handle(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialise);
    return curl_easy_init();
}

static const char *path_in_variable(const char *name) {
    const char *path = getenv(name);
    return path && *path ? path : NULL;
}

/* The program curl reads these variables, but the library does not. */
bool libcurl_choose_ca(CURL *handle, const char *path, bool reads_curl_ca_bundle) {
    if (!path && reads_curl_ca_bundle) path = path_in_variable("CURL_CA_BUNDLE");
    if (!path) path = path_in_variable("SSL_CERT_FILE");
    if (!path) return true;
    return curl_easy_setopt(handle, CURLOPT_CAINFO, path) == CURLE_OK;
}

bool libcurl_append(struct curl_slist **list, const char *line) {
    struct curl_slist *longer = curl_slist_append(*list, line);
    if (!longer) return false;
    *list = longer;
    return true;
}

int libcurl_status(CURL *handle) {
    long status = 0;
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}
