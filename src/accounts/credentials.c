#include "accounts/credentials.h"

#include <assert.h>
#include <sodium.h>
#include <stdio.h>

#include "accounts/members.h"
#include "base/trusted_clock.h"
#include "flatfile/flatfile.h"

/* 192 bits, so that a fast hash is enough. */
#define SECRET_RANDOM_BYTES 24

static const struct {
    const char *collection, *prefix;
    const char *revoked_collection; /* NULL if they are not remembered. */
} kinds[] = {
    [CREDENTIAL_INGEST] = {.collection = "ingest_tokens",
                           .prefix = SECRET_PREFIX "ingest_",
                           .revoked_collection = "revoked_ingest_tokens"},
    [CREDENTIAL_API] = {.collection = "api_tokens",
                        .prefix = SECRET_PREFIX "api_",
                        .revoked_collection = "revoked_api_tokens"},
    [CREDENTIAL_LOGIN] = {.collection = "logins", .prefix = SECRET_PREFIX "login_"},
};

static catalog_collection collection_of(catalog *c, credential_kind kind) {
    return catalog_server_wide(c, kinds[kind].collection);
}

static catalog_collection revoked_collection_of(catalog *c, credential_kind kind) {
    assert(kinds[kind].revoked_collection);
    return catalog_server_wide(c, kinds[kind].revoked_collection);
}

secret_digest secret_digest_of(slice secret) {
    unsigned char hash[crypto_hash_sha256_BYTES];
    secret_digest digest;
    crypto_hash_sha256(hash, (const unsigned char *)secret.ptr, secret.len);
    sodium_bin2hex(digest.text, sizeof digest.text, hash, sizeof hash);
    return digest;
}

/* Documents */

static bool read_token_names(const json_t *stored, credential *out, error *err) {
    return member_copy(stored, "token_id", out->id, sizeof out->id, err) &&
           member_copy(stored, "name", out->name, sizeof out->name, err);
}

static bool read_members_of_kind(const json_t *stored, credential *out, error *err) {
    switch (out->kind) {
    case CREDENTIAL_INGEST:
        if (!project_id_read(json_object_get(stored, "project"), &out->project, err)) return error_wrap(err, "project");
        return read_token_names(stored, out, err);
    case CREDENTIAL_API:
        return member_copy(stored, "user", out->user_id, sizeof out->user_id, err) &&
               member_role(stored, "role", &out->role, err) && read_token_names(stored, out, err);
    case CREDENTIAL_LOGIN: return member_copy(stored, "user", out->user_id, sizeof out->user_id, err);
    }
    UNREACHABLE();
}

static bool read_document(const char *collection, const json_t *stored, credential_kind kind, credential *out,
                          error *err) {
    *out = (credential){.kind = kind, .expires_ns = NEVER_NS};
    if (member_copy(stored, "id", out->digest.text, sizeof out->digest.text, err) &&
        read_members_of_kind(stored, out, err) && member_time(stored, "created", &out->created_ns, err) &&
        member_time(stored, "expires", &out->expires_ns, err))
        return true;
    err->kind = ERR_CORRUPT;
    return error_wrap(err, "%s.jsonl, '%s'", collection, out->digest.text);
}

bool credentials_check_document(const char *collection, const json_t *stored, error *err) {
    for (credential_kind kind = 0; kind < COUNT(kinds); kind++) {
        const char *revoked = kinds[kind].revoked_collection;
        if (strcmp(collection, kinds[kind].collection) == 0 || (revoked && strcmp(collection, revoked) == 0))
            return read_document(collection, stored, kind, &(credential){0}, err);
    }
    return true;
}

static bool write_document(catalog_collection documents, const credential *held, error *err) {
    bool is_token = held->kind != CREDENTIAL_LOGIN;
    bool is_ingest = held->kind == CREDENTIAL_INGEST;
    json_t *stored = json_pack("{s:s,s:s*,s:s*,s:o*,s:s*,s:s*,s:o,s:o}", "id", held->digest.text, "token_id",
                               is_token ? held->id : NULL, "name", is_token ? held->name : NULL, "project",
                               is_ingest ? json_integer(held->project) : NULL, "user", is_ingest ? NULL : held->user_id,
                               "role", held->kind == CREDENTIAL_API ? role_name(held->role) : NULL, "created",
                               time_json(held->created_ns), "expires", time_json(held->expires_ns));
    if (!stored) return error_no_memory(err);
    bool ok = catalog_put(documents, stored, err);
    json_decref(stored);
    return ok;
}

static bool find_in(catalog_collection documents, credential_kind kind, const secret_digest *digest, credential *out,
                    error *err) {
    json_t *stored;
    bool ok = catalog_get(documents, slice_of(digest->text), &stored, err) &&
              read_document(documents.collection, stored, kind, out, err);
    json_decref(stored);
    return ok;
}

bool credentials_find(catalog *c, credential_kind kind, const secret_digest *digest, credential *out, error *err) {
    return find_in(collection_of(c, kind), kind, digest, out, err);
}

bool credentials_find_revoked(catalog *c, credential_kind kind, const secret_digest *digest, credential *out,
                              error *err) {
    return find_in(revoked_collection_of(c, kind), kind, digest, out, err);
}

static int compare_ages(const void *a, const void *b) {
    return COMPARE(((const credential *)a)->created_ns, ((const credential *)b)->created_ns);
}

static bool list_in(catalog_collection documents, credential_kind kind, buffer *out, error *err) {
    json_t *list;
    bool ok = catalog_list(documents, &list, err);
    for (size_t i = 0; ok && i < json_array_size(list); i++) {
        credential held;
        ok = read_document(documents.collection, json_array_get(list, i), kind, &held, err);
        if (ok) BUFFER_PUSH(out, held);
    }
    json_decref(list);
    buffer_sort(out, sizeof(credential), compare_ages);
    return ok && buffer_ok(out, err);
}

bool credentials_list(catalog *c, credential_kind kind, buffer *out, error *err) {
    return list_in(collection_of(c, kind), kind, out, err);
}

bool credentials_check_stored(catalog *c, error *err) {
    bool ok = true;
    for (credential_kind kind = 0; ok && kind < COUNT(kinds); kind++) {
        buffer all = {0};
        ok = credentials_list(c, kind, &all, err);
        buffer_free(&all);
    }
    return ok;
}

/* Changes */

static bool have_one_owner(const credential *a, const credential *b) {
    return a->project == b->project && strcmp(a->user_id, b->user_id) == 0;
}

bool credentials_revoke(catalog *c, const credential *held, error *err) {
    return catalog_remove(collection_of(c, held->kind), slice_of(held->digest.text), err);
}

static bool remove_alike(catalog_collection documents, const credential *pattern, error *err) {
    buffer all = {0};
    bool ok = list_in(documents, pattern->kind, &all, err);
    for (size_t i = 0; ok && i < BUFFER_COUNT(&all, credential); i++) {
        const credential *held = &BUFFER_ITEMS(&all, credential)[i];
        if (have_one_owner(held, pattern) && strcmp(held->digest.text, pattern->digest.text) != 0)
            ok = catalog_remove(documents, slice_of(held->digest.text), err);
    }
    buffer_free(&all);
    return ok;
}

bool credentials_revoke_alike(catalog *c, const credential *pattern, error *err) {
    catalog_lock(c);
    bool ok = remove_alike(collection_of(c, pattern->kind), pattern, err);
    if (ok && kinds[pattern->kind].revoked_collection)
        ok = remove_alike(revoked_collection_of(c, pattern->kind), pattern, err);
    catalog_unlock(c);
    return ok;
}

/* Removes all logins that have expired, and as many of the user's oldest as it takes for `made` to fit. */
static bool enforce_login_limit(catalog *c, const credential *made, int64_t now_ns, error *err) {
    buffer all = {0};
    assert(catalog_is_locked(c));
    size_t owned = 0;
    bool ok = credentials_list(c, made->kind, &all, err);
    for (size_t i = BUFFER_COUNT(&all, credential); ok && i-- > 0;) {
        const credential *held = &BUFFER_ITEMS(&all, credential)[i];
        bool expired = held->expires_ns <= now_ns;
        bool counts = !expired && have_one_owner(held, made);
        owned += counts;
        if (expired || (counts && owned >= LOGINS_PER_USER_MAX)) ok = credentials_revoke(c, held, err);
    }
    buffer_free(&all);
    return ok;
}

/* Fails if the owner of `added` has too many tokens that are valid at `now_ns`. If the owner has too many that have
 * ended, it removes the one that ended first. */
static bool enforce_token_limit(catalog_collection documents, const credential *added, int64_t now_ns, error *err) {
    buffer all = {0};
    assert(catalog_is_locked(documents.catalog));
    size_t valid = 0, ended = 0;
    const credential *first_ended = NULL;
    bool ok = list_in(documents, added->kind, &all, err);
    for (size_t i = 0; ok && i < BUFFER_COUNT(&all, credential); i++) {
        const credential *held = &BUFFER_ITEMS(&all, credential)[i];
        if (!have_one_owner(held, added)) continue;
        if (held->expires_ns > now_ns) {
            valid++;
            continue;
        }
        ended++;
        if (!first_ended || held->expires_ns < first_ended->expires_ns) first_ended = held;
    }
    if (ok && valid >= TOKENS_PER_OWNER_MAX) {
        ok = error_fail(err, ERR_LIMIT, "a project or a user can have at most %d tokens; revoke one first",
                        TOKENS_PER_OWNER_MAX);
    }
    if (ok && ended >= TOKENS_PER_OWNER_MAX) ok = catalog_remove(documents, slice_of(first_ended->digest.text), err);
    buffer_free(&all);
    return ok;
}

bool credentials_remember_revoked(catalog *c, const credential *token, int64_t now_ns, error *err) {
    credential ended = *token;
    ended.expires_ns = MIN(token->expires_ns, now_ns);
    catalog_collection revoked = revoked_collection_of(c, token->kind);
    catalog_lock(c);
    bool ok = enforce_token_limit(revoked, &ended, NEVER_NS, err) && write_document(revoked, &ended, err);
    catalog_unlock(c);
    return ok;
}

bool credentials_issue(catalog *c, credential *made, char secret[static SECRET_MAX_BYTES], error *err) {
    unsigned char bytes[SECRET_RANDOM_BYTES];
    randombytes_buf(bytes, sizeof bytes);
    int length = snprintf(secret, SECRET_MAX_BYTES, "%s", kinds[made->kind].prefix);
    sodium_bin2hex(secret + length, SECRET_MAX_BYTES - length, bytes, sizeof bytes);
    made->digest = secret_digest_of(slice_of(secret));
    flatfile_new_id(made->id);

    catalog_collection documents = collection_of(c, made->kind);
    int64_t now_ns = trusted_clock_ns();
    catalog_lock(c);
    bool ok;
    if (made->kind == CREDENTIAL_LOGIN) {
        ok = enforce_login_limit(c, made, now_ns, err);
    } else {
        ok = enforce_token_limit(documents, made, now_ns, err);
    }
    ok = ok && write_document(documents, made, err);
    catalog_unlock(c);
    return ok;
}
