#include "api/issue_lineage.h"

#include <stdio.h>

#include "api/issue_marks.h"
#include "base/logger.h"
#include "base/units.h"
#include "catalog/mirror.h"
#include "catalog/projects.h"
#include "query/issues/build_lineage.h"

#define LINKS_PER_RECORD 4096
#define UPGRADES "upgrades"
#define UPGRADE_ID "fingerprint-2"
#define BEGAN "began"

_Static_assert(LINKS_PER_RECORD * sizeof(lineage_link) * 3 / 2 < CATALOG_DOCUMENT_MAX_BYTES, "they fit as base64");

static catalog_collection links_collection(catalog *c, project_id owner) {
    return (catalog_collection){.catalog = c, .collection = "issue_lineage", .project = owner};
}
static catalog_collection upgrades_collection(catalog *c) { return catalog_server_wide(c, UPGRADES); }

/* ---- Loading ---- */

static bool make_lineage(query *q, slice links, error *err) {
    if (links.len < sizeof(lineage_link)) return true;
    lineage *made = ARENA_NEW(&q->results, lineage);
    lineage_link *copy = arena_dup(&q->results, links.ptr, links.len);
    if (!made || !copy || !lineage_init(made, copy, links.len / sizeof *copy, &q->results))
        return query_no_memory(q, err);
    q->lineage = made;
    return true;
}

bool issue_lineage_load(catalog *c, query *q, error *err) {
    json_t *stored;
    if (q->lineage) return true;
    if (!catalog_list(links_collection(c, q->project), &stored, err)) return false;
    buffer links = {.account = q->memory};
    for (size_t i = 0; i < json_array_size(stored); i++) {
        size_t before = links.len;
        /* A document that cannot be read is left out, as an unreadable mark is. */
        if (!text_from_base64(member_text(json_array_get(stored, i), "links"), &links) ||
            links.len % sizeof(lineage_link))
            links.len = before;
    }
    json_decref(stored);
    bool ok = buffer_ok(&links, err) && make_lineage(q, buffer_slice(&links), err);
    buffer_free(&links);
    return ok;
}

bool issue_lineage_load_for_filter(catalog *c, query *q, error *err) {
    if (!slice_contains(q->filter, SLICE("@issue"))) return true;
    return issue_lineage_load(c, q, err);
}

/* ---- Establishing ---- */

static bool put_record(catalog_collection s, json_t *stored, error *err) {
    bool ok = stored ? catalog_put(s, stored, err) : error_no_memory(err);
    json_decref(stored);
    return ok;
}

/* Stores links in documents that are numbered from `first_record` on. */
static bool save_links(catalog *c, project_id owner, lineage_links links, size_t first_record, error *err) {
    bool ok = true;
    buffer text = {0};
    for (size_t first = 0; ok && first < links.count; first += LINKS_PER_RECORD) {
        char id[TEXT_NUMBER_MAX];
        snprintf(id, sizeof id, "%zu", first_record + first / LINKS_PER_RECORD);
        size_t count = MIN(links.count - first, LINKS_PER_RECORD);
        buffer_clear(&text);
        text_put_base64(&text, (slice){(const char *)&links.items[first], count * sizeof *links.items});
        ok = buffer_ok(&text, err) &&
             put_record(links_collection(c, owner), json_pack("{ssss%}", "id", id, "links", text.data, text.len), err);
    }
    buffer_free(&text);
    if (ok || err->kind != ERR_LIMIT) return ok;
    log_warn("some issues get new ids: %s", err->message);
    return true;
}

/* Whether `mark` prevails where two issues merge. Ignoring outweighs resolving, and of two marks with one state the
 * later prevails. */
static bool outweighs(const issue_mark *mark, const issue_mark *other) {
    if (mark->state != other->state) return other->state != ISSUE_IGNORED;
    return mark->changed_ns > other->changed_ns;
}

static bool hand_down_marks(catalog *c, query *q, const issue_options *marked, error *err) {
    table marks;
    table_init(&marks, sizeof(issue_mark), q->memory);
    bool ok = true;
    for (const issue_mark *old = marked->marks; ok && old < marked->marks + marked->mark_count; old++) {
        lineage_links heirs = lineage_of_old_id(q->lineage, old->id);
        for (size_t i = 0; ok && i < heirs.count; i++) {
            uint64_t id = heirs.items[i].issue;
            issue_mark *mark = table_upsert(&marks, SLICE_OF_OBJECT(id), NULL);
            if (!mark) ok = query_no_memory(q, err);
            if (ok && outweighs(old, mark)) *mark = *old;
        }
    }
    for (size_t i = 0; ok && i < table_count(&marks); i++) {
        issue_mark mark = *(issue_mark *)table_at(&marks, i);
        slice heir = table_key(&marks, table_at(&marks, i));
        if (slice_equal(heir, SLICE_OF_OBJECT(mark.id))) continue;
        memcpy(&mark.id, heir.ptr, sizeof mark.id);
        ok = issue_marks_set(c, q->project, mark, err);
    }
    table_free(&marks);
    return ok;
}

static bool establish(catalog *c, query *q, int64_t upgraded_ns, error *err) {
    issue_options marked = {0};
    if (!issue_marks_load(c, q->project, &q->results, &marked, err)) return false;
    uint64_t *ids = ARENA_ARRAY(&q->results, uint64_t, marked.mark_count);
    if (!ids) return query_no_memory(q, err);
    for (size_t i = 0; i < marked.mark_count; i++) ids[i] = marked.marks[i].id;
    build_lineage_options asked = {.marked_ids = ids, .marked_count = marked.mark_count, .upgraded_ns = upgraded_ns};
    lineage_links links;
    return query_build_lineage(q, &asked, &links, err) && save_links(c, q->project, links, 0, err) &&
           issue_lineage_load(c, q, err) && hand_down_marks(c, q, &marked, err);
}

bool issue_lineage_is_due(catalog *c) {
    if (mirror_has_begun(c)) return false;
    json_t *stored;
    error err;
    if (!catalog_get(upgrades_collection(c), SLICE(UPGRADE_ID), &stored, &err)) return err.kind == ERR_NOT_FOUND;
    bool is_unfinished = member_text(stored, BEGAN).len > 0;
    json_decref(stored);
    return is_unfinished;
}

/* Finds when the first attempt at the upgrade began, and stores the time if this is the first. A later attempt must not
 * take the faults that have appeared since then for old ones. */
static bool find_or_note_start(catalog *c, int64_t *upgraded_ns, error *err) {
    json_t *stored;
    if (catalog_get(upgrades_collection(c), SLICE(UPGRADE_ID), &stored, err)) {
        bool is_known = units_parse_time(member_text(stored, BEGAN), 0, upgraded_ns, err);
        json_decref(stored);
        if (is_known) return true;
    } else if (err->kind != ERR_NOT_FOUND) {
        return false;
    }
    char text[UNITS_TEXT_MAX];
    *upgraded_ns = clock_wall_ns();
    return put_record(upgrades_collection(c),
                      json_pack("{ssss}", "id", UPGRADE_ID, BEGAN, units_format_time(text, *upgraded_ns)), err);
}

bool issue_lineage_establish(catalog *c, engine *e, account *memory, cancel *stopping, error *err) {
    buffer projects = {0};
    int64_t upgraded_ns = 0;
    bool ok = find_or_note_start(c, &upgraded_ns, err) && projects_list(c, &projects, err);
    for (size_t i = 0; ok && i < BUFFER_COUNT(&projects, project); i++) {
        query q = {.engine = e, .cancel = stopping, .memory = memory, .results.account = memory};
        q.project = BUFFER_ITEMS(&projects, project)[i].id;
        ok = establish(c, &q, upgraded_ns, err);
        arena_free(&q.results);
    }
    buffer_free(&projects);
    return ok && put_record(upgrades_collection(c), json_pack("{ss}", "id", UPGRADE_ID), err);
}

/* ---- Marks from another server ---- */

static bool link_marks(catalog *c, query *q, error *err) {
    issue_options marked = {0};
    json_t *stored;
    if (!issue_marks_load(c, q->project, &q->results, &marked, err) || !issue_lineage_load(c, q, err) ||
        !catalog_list(links_collection(c, q->project), &stored, err))
        return false;
    size_t records = json_array_size(stored), count = 0;
    json_decref(stored);
    lineage_link *links = ARENA_ARRAY(&q->results, lineage_link, marked.mark_count);
    if (!links) return query_no_memory(q, err);
    for (size_t i = 0; i < marked.mark_count; i++) {
        uint64_t id = marked.marks[i].id;
        if (lineage_of_either(q->lineage, id).count == 0) links[count++] = (lineage_link){.old_id = id, .issue = id};
    }
    return save_links(c, q->project, (lineage_links){links, count}, records, err);
}

bool issue_lineage_adopt(catalog *c, const catalog_dump *adopted, account *memory, error *err) {
    catalog_dump_collection upgrades = catalog_dump_find(adopted, UPGRADES);
    if (upgrades.count && !slice_contains(upgrades.documents[0].text, SLICE("\"" BEGAN "\""))) return true;
    buffer projects = {0};
    bool ok = projects_list(c, &projects, err);
    for (size_t i = 0; ok && i < BUFFER_COUNT(&projects, project); i++) {
        query q = {.project = BUFFER_ITEMS(&projects, project)[i].id, .memory = memory, .results.account = memory};
        ok = link_marks(c, &q, err);
        arena_free(&q.results);
    }
    buffer_free(&projects);
    return ok;
}
