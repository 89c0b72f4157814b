#include "catalog/dump.h"

#include "base/json_reader.h"
#include "catalog/internal.h"

/* A document is inside three objects. */
#define DEPTH_MAX (FLATFILE_DEPTH_MAX + 3)

static bool write_document(void *context, slice key, slice text, error *err) {
    json_writer *w = context;
    jw_raw(jw_key_slice(w, key), text);
    return buffer_ok(w->out, err);
}

bool catalog_dump_write(catalog *c, json_writer *w, int64_t *revision, error *err) {
    buffer names = {0};
    jw_object(w);
    jw_int(jw_key(w, "version"), CATALOG_FORMAT_VERSION);
    jw_object(jw_key(w, "collections"));
    catalog_lock(c);
    *revision = catalog_revision(c);
    bool ok = flatfile_names(c->store, &names, err);
    for (size_t i = 0; ok && i < BUFFER_COUNT(&names, const char *); i++) {
        const char *name = BUFFER_ITEMS(&names, const char *)[i];
        jw_object(jw_key(w, name));
        ok = flatfile_list(c->store, name, write_document, w, err);
        jw_object_end(w);
    }
    catalog_unlock(c);
    jw_object_end(w);
    jw_object_end(w);
    buffer_free(&names);
    return ok;
}

typedef struct {
    json_reader reader;
    arena *memory;
    buffer plain;       /* The latest key, without escapes. */
    buffer documents;   /* Holds each catalog_dump_document of the collection that is being read. */
    buffer collections; /* Holds each catalog_dump_collection that has been read. */
} parser;

static bool fail_shape(error *err) { return error_fail(err, ERR_INVALID, "these are not a Pintail's settings"); }

/* Returns a copy of the key with a NUL after it. Its pointer is NULL if there is no memory. */
static slice keep_key(parser *p, jr_token key) {
    buffer_clear(&p->plain);
    jr_append(&p->plain, key);
    const char *text = buffer_c_string(&p->plain);
    return (slice){text ? arena_dup(p->memory, text, p->plain.len + 1) : NULL, p->plain.len};
}

static bool parse_collection(parser *p, slice name, error *err) {
    json_reader *r = &p->reader;
    if (!name.ptr) return account_fail(p->memory->account, err);
    if (!flatfile_check_name(name, err)) return false;
    buffer_clear(&p->documents);
    for (jr_token key, item; jr_pair(r, &key, &item);) {
        if (item.type != JR_OBJECT || !jr_skip(r, item)) return fail_shape(err);
        catalog_dump_document found = {keep_key(p, key), {item.text.ptr, (size_t)(r->at - item.text.ptr)}};
        if (!found.key.ptr || !BUFFER_PUSH(&p->documents, found)) return account_fail(p->memory->account, err);
    }
    catalog_dump_collection whole = {.name = name.ptr,
                                     .documents = arena_dup(p->memory, p->documents.data, p->documents.len),
                                     .count = BUFFER_COUNT(&p->documents, catalog_dump_document)};
    if (!whole.documents || !BUFFER_PUSH(&p->collections, whole)) return account_fail(p->memory->account, err);
    return true;
}

static bool parse_collections(parser *p, error *err) {
    for (jr_token key, item; jr_pair(&p->reader, &key, &item);) {
        if (item.type != JR_OBJECT) return fail_shape(err);
        if (!parse_collection(p, keep_key(p, key), err)) return false;
    }
    return true;
}

static bool parse(parser *p, error *err) {
    json_reader *r = &p->reader;
    uint64_t version = 0;
    jr_token key, item;
    if (!jr_read(r, &item) || item.type != JR_OBJECT) return fail_shape(err);
    while (jr_pair(r, &key, &item)) {
        if (slice_equal(key.text, SLICE("version"))) jr_to_u64(item.text, &version);
        if (version > CATALOG_FORMAT_VERSION)
            return error_fail(err, ERR_UNSUPPORTED, "these settings are from a newer Pintail; upgrade this one");
        if (item.type != JR_OBJECT || !slice_equal(key.text, SLICE("collections"))) {
            jr_skip(r, item);
        } else if (!parse_collections(p, err)) {
            return false;
        }
    }
    if (!jr_finish(r, err) || version == 0) return fail_shape(err);
    return true;
}

bool catalog_dump_parse(slice text, arena *memory, catalog_dump *out, error *err) {
    parser p = {.reader = jr_open(text, DEPTH_MAX), .memory = memory};
    p.plain.account = p.documents.account = p.collections.account = memory->account;
    bool ok = parse(&p, err);
    *out = (catalog_dump){arena_dup(memory, p.collections.data, p.collections.len),
                          BUFFER_COUNT(&p.collections, catalog_dump_collection)};
    buffer_free(&p.plain);
    buffer_free(&p.documents);
    buffer_free(&p.collections);
    if (!ok) return false;
    if (!out->collections) return account_fail(memory->account, err);
    return true;
}

catalog_dump_collection catalog_dump_find(const catalog_dump *d, const char *name) {
    for (size_t i = 0; i < d->count; i++) {
        if (strcmp(d->collections[i].name, name) == 0) return d->collections[i];
    }
    return (catalog_dump_collection){.name = name};
}
